"""One HTTP exchange with an OpenAI-compatible server, through the `openai` client."""

import json
import os
import re
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from agentkernel.core.secrets import HIDDEN
from agentkernel.models.base import Reply
from agentkernel.models.openai.errors import Failure

if TYPE_CHECKING:
    import openai

CONNECT_TIMEOUT = 10.0
NO_KEY = "none"  # without some key, the client would send OPENAI_API_KEY

# Some templates open the block in the prompt, so that only its end shows.
_THINKING = re.compile(r"\s*<think>.*?(?:</think>\s*|\Z)|.*?^</think>$\s*", re.S | re.M)


@dataclass
class Completion:
    """A reply, as it is put together from the server's events."""

    content: str | None = None
    refusal: str = ""
    reasoned: bool = False
    finish: str | None = None
    model: str | None = None
    usage: dict[str, Any] = field(default_factory=dict)
    extras: dict[str, Any] = field(default_factory=dict)
    """The latest value of every top-level field."""

    def add(self, event: dict[str, Any]) -> None:
        self.extras |= event
        self.model = event.get("model") or self.model
        self.usage = event.get("usage") or self.usage
        for choice in (event.get("choices") or [])[:1]:
            part = choice.get("delta") or choice.get("message") or {}
            content = part.get("content")
            if isinstance(content, list):
                content = "".join(piece["text"] for piece in content if piece.get("type") == "text")
            if content is not None:
                self.content = (self.content or "") + content
            self.refusal += part.get("refusal") or ""
            self.reasoned |= bool(part.get("reasoning_content") or part.get("reasoning"))
            self.finish = choice.get("finish_reason") or self.finish

    @property
    def text(self) -> str | None:
        if self.content and "think>" in self.content and (thinking := _THINKING.match(self.content)):
            return self.content[thinking.end() :]
        return self.content

    @property
    def thought(self) -> bool:
        """The model spent output tokens on something other than the text."""
        counted = (self.usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
        all_hidden = self.finish == "length" and not self.content
        return bool(self.reasoned or counted or all_hidden or self.text != self.content)

    def reply(self) -> Reply:
        tokens_in, tokens_out = self.usage.get("prompt_tokens"), self.usage.get("completion_tokens")
        if tokens_in is not None and (total := self.usage.get("total_tokens")):
            tokens_out = max(tokens_out or 0, total - tokens_in)  # Gemini counts thinking only in the total
        cost = self.usage.get("cost")  # OpenRouter says what it charged
        return Reply(
            self.text,
            cut_off=self.finish == "length",
            tokens_in=tokens_in,
            tokens_out=tokens_out,
            cached_tokens=(self.usage.get("prompt_tokens_details") or {}).get("cached_tokens"),
            cost=float(cost) if isinstance(cost, int | float) else None,
        )


@dataclass(frozen=True)
class Endpoint:
    url: str
    key: str | None = field(repr=False)
    timeout: float
    openai_account: bool = False
    """Send the organisation, project and headers that the environment names."""

    def chat(self, body: dict[str, Any], on_text: Callable[[str], None] | None) -> Completion:
        """Raises `Failure`. However this ends, the connection closes, which stops the server's work."""
        # Output from a badly encoded file may hold lone surrogates, which UTF-8 cannot carry.
        content = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
        completion, shown = Completion(), ""
        with closing(self._events(content)) as events:
            for event in events:
                try:
                    completion.add(event)
                except (AttributeError, KeyError, TypeError):
                    raise Failure(200, "something that is not a chat completion") from None
                if on_text and (text := completion.text) and text != shown:
                    on_text(shown := text)
        if completion.finish == "error" or not (completion.finish or completion.usage):
            raise Failure(None, "the reply broke off")
        return completion

    def ask(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """The JSON at `path`, which is relative to the API's parent; `None` if there is none."""
        import openai

        url, client = self.url.removesuffix("/v1") + path, client_for(self)
        try:
            return client.post(url, body=body, cast_to=object) if body else client.get(url, cast_to=object)
        except (openai.APIError, ValueError):
            return None

    def _events(self, content: bytes) -> Generator[dict[str, Any], None, None]:
        import openai

        # For any type but `object`, even `Any`, the client inspects each event, which doubles its cost.
        events: Any = openai.Stream[object]
        url = f"{self.url}/chat/completions"  # whole, which saves the client from joining it
        try:
            with client_for(self).post(
                url, content=content, cast_to=object, stream=True, stream_cls=events
            ) as stream:
                if "event-stream" in stream.response.headers.get("content-type", ""):
                    yield from stream
                else:
                    stream.response.read()
                    yield self._whole(stream.response)
        except openai.APIStatusError as error:
            raise Failure(error.status_code, self._hide(error.body), error.response.headers) from None
        except openai.APITimeoutError:
            raise Failure(None, "timed out") from None
        except openai.APIConnectionError as error:
            raise Failure(None, self._hide(str(error.__cause__ or error))) from None
        except openai.APIError as error:
            raise self._late_failure(error.body) from None
        except Failure:
            raise
        except Exception as error:  # a broken body, in the words of whichever HTTP library the client uses
            raise Failure(None, self._hide(f"{type(error).__name__}: {error}")) from error

    def _whole(self, response: Any) -> dict[str, Any]:
        try:
            event = response.json()
        except ValueError:
            event = None
        if isinstance(event, dict) and event.get("error"):
            raise self._late_failure(event["error"])
        if not isinstance(event, dict) or not event.get("choices"):
            raise Failure(200, self._hide(f"something that is not a chat completion: {response.text[:100]}"))
        return event

    def _late_failure(self, error: Any) -> Failure:
        """An error that came after the status line had said that all was well."""
        code = error.get("code") if isinstance(error, dict) else None
        return Failure(code if isinstance(code, int) else 500, self._hide(error))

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

    # A proxy cannot reach this machine's loopback, and should not see what is sent there.
    loopback = urlsplit(endpoint.url).hostname in ("localhost", "127.0.0.1", "::1", "0.0.0.0")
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
        timeout=openai.Timeout(endpoint.timeout, connect=min(endpoint.timeout, CONNECT_TIMEOUT)),
        max_retries=0,
        http_client=openai.DefaultHttpxClient(trust_env=not loopback),
    )
