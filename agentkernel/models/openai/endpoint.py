"""One HTTP exchange with a model's server, through the `openai` client or Anthropic's, which is alike."""

import json
import os
import re
import ssl
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache, lru_cache
from types import ModuleType
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from agentkernel.core.secrets import HIDDEN
from agentkernel.models.openai.chat import ChatCompletion
from agentkernel.models.openai.errors import Failure, late_failure
from agentkernel.models.wire.completion import Completion

if TYPE_CHECKING:
    import openai

CONNECT_TIMEOUT = 10.0
NO_KEY = "none"  # without some key, the client would send OPENAI_API_KEY

Events = Generator[dict[str, Any], None, None]


@dataclass(frozen=True)
class Endpoint:
    url: str
    key: str | None = field(repr=False)
    timeout: float
    openai_account: bool = False
    """Send the organisation, project and headers that the environment names."""

    def chat(self, body: dict[str, Any], on_text: Callable[[str], None] | None) -> Completion:
        return self.read(self.events("/chat/completions", body), ChatCompletion(), on_text)

    def read(
        self, events: Events, completion: Completion, on_text: Callable[[str], None] | None
    ) -> Completion:
        """Raises `Failure`. However this ends, the connection closes, which stops the server's work."""
        shown = ""
        try:
            with closing(events):
                for event in events:
                    self._add(event, completion)
                    if on_text and (text := completion.text) and text != shown:
                        on_text(shown := text)
            if completion.failed:
                ending = f": {completion.finish}" if completion.finish else ""
                raise Failure(None, f"the reply broke off{ending}")
        except Failure as failure:
            failure.partial = completion if completion.has_begun else None
            raise
        return completion

    def ask(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """The JSON at `path`, which is relative to the API's parent; `None` if there is none."""
        import openai

        url, client = self.url.removesuffix("/v1") + path, client_for(self)
        try:
            return client.post(url, body=body, cast_to=object) if body else client.get(url, cast_to=object)
        except (openai.APIError, ValueError):
            return None

    def events(self, path: str, body: dict[str, Any]) -> Events:
        import openai

        # The whole address saves the client from joining it.
        return self.exchange(openai, client_for(self), self.url + path, body)

    def exchange(self, sdk: ModuleType, client: Any, path: str, body: dict[str, Any]) -> Events:
        """Post `body` with a client of `sdk`, and yield the reply's events. Raises `Failure`."""
        # Output from a badly encoded file may hold lone surrogates, which UTF-8 cannot carry.
        content = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
        try:
            # For any type but `object`, even `Any`, the client inspects each event, which doubles its cost.
            with client.post(
                path, content=content, cast_to=object, stream=True, stream_cls=sdk.Stream[object]
            ) as stream:
                if "event-stream" in stream.response.headers.get("content-type", ""):
                    yield from stream
                else:
                    stream.response.read()
                    yield self._whole(stream.response)
        except sdk.APIStatusError as error:
            if error.status_code == 200:
                raise late_failure(self._hide(error.body)) from None
            raise Failure(error.status_code, self._hide(error.body), error.response.headers) from None
        except sdk.APITimeoutError:
            raise Failure(None, "timed out") from None
        except sdk.APIConnectionError as error:
            raise Failure(None, self._hide(str(error.__cause__ or error))) from None
        except sdk.APIError as error:
            raise late_failure(self._hide(error.body)) from None
        except Failure:
            raise
        except Exception as error:  # a broken body, in the words of whichever HTTP library the client uses
            raise Failure(None, self._hide(f"{type(error).__name__}: {error}")) from error

    def client_options(self, sdk: ModuleType) -> dict[str, Any]:
        # A proxy cannot reach this machine's loopback, and should not see what is sent there.
        loopback = urlsplit(self.url).hostname in ("localhost", "127.0.0.1", "::1", "0.0.0.0")
        is_plain = loopback and urlsplit(self.url).scheme == "http"
        return {
            "timeout": sdk.Timeout(self.timeout, connect=min(self.timeout, CONNECT_TIMEOUT)),
            "max_retries": 0,
            "http_client": sdk.DefaultHttpxClient(
                trust_env=not loopback, verify=_idle_tls() if is_plain else True
            ),
        }

    def _add(self, event: dict[str, Any], completion: Completion) -> None:
        try:
            completion.add(event)
        except (AttributeError, LookupError, TypeError):
            raise Failure(200, "something that is not a chat completion") from None
        except Failure as failure:
            raise Failure(failure.status, self._hide(failure.body)) from None

    def _whole(self, response: Any) -> dict[str, Any]:
        try:
            event = response.json()
        except ValueError:
            event = None
        if isinstance(event, dict) and event.get("error"):
            raise late_failure(self._hide(event["error"]))
        if not isinstance(event, dict) or not (event.get("choices") or event.keys() & {"output", "content"}):
            raise Failure(200, self._hide(f"something that is not a chat completion: {response.text[:100]}"))
        return event

    def _hide(self, body: Any) -> Any:
        """A server may quote the key, and `redact` leaves short ones alone."""
        if isinstance(body, dict):
            return {name: self._hide(value) for name, value in body.items()}
        if isinstance(body, list):
            return [self._hide(value) for value in body]
        if isinstance(body, str) and self.key:
            return re.sub(rf"(?<!\w){re.escape(self.key)}(?!\w)", HIDDEN, body)
        return body


@lru_cache(maxsize=16)
def client_for(endpoint: Endpoint) -> "openai.OpenAI":
    import openai

    # The client adds these from the environment. They are meant for one account, and may hold a key.
    custom = [line.partition(":")[0].strip() for line in os.getenv("OPENAI_CUSTOM_HEADERS", "").splitlines()]
    withheld: dict[str, Any] = dict.fromkeys(
        ["OpenAI-Organization", "OpenAI-Project", *custom], openai.Omit()
    )
    key = endpoint.key or NO_KEY
    return openai.OpenAI(
        base_url=endpoint.url,
        api_key=key,
        default_headers=None if endpoint.openai_account else withheld | {"Authorization": f"Bearer {key}"},
        **endpoint.client_options(openai),
    )


@cache
def _idle_tls() -> ssl.SSLContext:
    """Shared by the clients that need it only for a redirect, since loading the certificates is slow."""
    return ssl.create_default_context()
