"""The back end for every server that speaks OpenAI's API: sending a request until it gets a reply."""

import time
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

from agentkernel.core.errors import Error, ModelError, SetupError, UsageError
from agentkernel.core.secrets import redact, remember
from agentkernel.models import catalog
from agentkernel.models.base import Reply, Request, ToolsRefused, checked_window, prompt_tokens
from agentkernel.models.openai import chat, responses
from agentkernel.models.openai.dialect import Dialect, fingerprint, images
from agentkernel.models.openai.endpoint import Endpoint
from agentkernel.models.openai.errors import Failure
from agentkernel.models.openai.providers import PROVIDERS, Provider, checked_key, checked_url
from agentkernel.models.openai.refusals import Refusal
from agentkernel.models.wire import thinking
from agentkernel.models.wire.completion import Completion
from agentkernel.models.wire.request import WireRequest
from agentkernel.models.wire.usage import Usage, metered

TIMEOUT = 300.0
MAX_CHANGES = 16
"""How often one request is changed to suit its server."""
MAX_OVERRUNS = 3
"""Replies in a row that are all thinking, before that is reported as the cause."""

# Each cell resolves its spec anew, and should not pay again for what an earlier one learnt.
_dialects: dict[tuple[str, str], Dialect] = {}
_warned: set[str] = set()


class Traffic:
    """Rate limiting. A process that shares its servers with others replaces `traffic`."""

    def turn(self, url: str) -> AbstractContextManager[object]:
        """Wait until a request may be sent, within the block."""
        return nullcontext()

    def back_off(self, url: str, seconds: float) -> None:
        """Wait, after the server has reported too many requests."""
        time.sleep(seconds)


traffic = Traffic()


class RemoteModel:
    """A model behind an HTTP API. A subclass says where it is."""

    name: str
    context: int
    timeout: float
    _provider: Provider
    _api_key: str | None = None
    _token_provider: Callable[[], str] | None = None

    @property
    def native_tools(self) -> bool:
        return "tools" not in self._dialect.refused

    def enforces(self, request: Request) -> bool:
        """Whether the server is asked to hold its reply to the request's schema."""
        output_format = self._dialect.adapt(request, self.context).output_format
        return bool(output_format and output_format.schema)

    def complete(self, request: Request) -> Reply:
        with metered() as usage:
            return usage.added_to(self._complete(request, usage))

    def _complete(self, request: Request, usage: Usage) -> Reply:
        sent, completion, reply = self._send(request, usage)
        if request.tools and not reply.tool_calls and self._drops_tools(completion):
            self._dialect.refused.add("tools")
            raise ToolsRefused(f"The chat template of {self.name} has no place for tool calls.")
        now = self._dialect.adapt(request, self.context) if reply.cut_off else sent
        if now.limit > sent.limit or now.reasoning != sent.reasoning:
            # Thinking used up a limit that was set before the model was known to think so much.
            sent, completion, reply = self._send(request, usage)
        if (
            completion.only_thought
            and self._dialect.overruns >= MAX_OVERRUNS
            and not request.sampling.max_tokens
        ):
            raise ModelError(
                f"{self.name} used all {sent.limit:,} output tokens on thinking, in a window of "
                f"{self.context:,}. Lower the reasoning effort, or give it a larger window."
            )
        self._warn_of_losses(request, sent)
        if request.sampling.max_tokens and request.max_tokens < min(sent.limit, completion.visible_tokens):
            return replace(reply, cut_off=True)  # it ran on into the room that was meant for thinking
        return reply

    @property
    def _server(self) -> str:
        """Part of each request's key: two servers may have different models of one name."""
        return self._endpoint().url

    @property
    def _dialect(self) -> Dialect:
        if (key := (self._server, self.name)) not in _dialects:
            _dialects.setdefault(key, self._first_dialect())
        return _dialects[key]

    def _first_dialect(self) -> Dialect:
        return Dialect(self._provider.limit, self._provider.thinks, self._provider.features)

    def _drops_tools(self, completion: Completion) -> bool:
        """llama.cpp, known by its `timings`, ignores tools that the model's template cannot show."""
        about = self._endpoint().ask("/props") if "timings" in completion.extras else None
        match about:
            case {"chat_template_caps": {"supports_tool_calls": False} | {"supports_tools": False}}:
                return True
        return False

    def _send(self, request: Request, usage: Usage) -> tuple[WireRequest, Completion, Reply]:
        dialect, retries, changes = self._dialect, 0, 0
        while True:
            endpoint, sent = self._with_token(self._endpoint()), dialect.adapt(request, self.context)
            try:
                with self._turn(endpoint):
                    completion = self._exchange(endpoint, request, sent, dialect)
            except Failure as failure:
                if partial := failure.partial:
                    partial.estimate_usage(prompt_tokens(request))
                    wasted = self._read(partial, endpoint)
                    # OpenRouter names its price last, and an unknown one would stop a budget for good.
                    usage.replies.append(replace(wasted, cost=wasted.cost or 0.0))
                self.context = min(self.context, failure.window or self.context)
                refusal = Refusal(failure, request, sent, dialect)
                refusal.learn(retries)
                if changes < MAX_CHANGES and dialect.adapt(request, self.context) != sent:
                    changes += 1
                    continue
                if error := refusal.error(self.name):
                    raise error from None
                if (pause := failure.pause(retries)) is None:
                    raise self._explain(failure, endpoint) from None
                if failure.status == 429:
                    traffic.back_off(endpoint.url, pause)
                else:
                    time.sleep(pause)
                retries += 1
                usage.retries += 1
            else:
                dialect.observe(sent, completion)
                usage.replies.append(reply := self._read(completion, endpoint))
                if completion.filtered:
                    raise ModelError(
                        f"{self.name} would not answer. Reword the task, or change model. "
                        + (
                            completion.refusal
                            or f"The provider's content filter stopped it ({completion.finish})."
                        )
                    )
                if sent.output_format:
                    reply = replace(reply, text=sent.output_format.restore(reply.text))
                return sent, completion, thinking.with_origin(reply, sent)

    def _exchange(
        self, endpoint: Endpoint, request: Request, sent: WireRequest, dialect: Dialect
    ) -> Completion:
        if sent.api == "chat":
            return endpoint.chat(self._body(request, dialect), request.on_text)
        body = self._with_common_fields(responses.body(dialect.cache.mark(sent)), sent)
        events = endpoint.events("/responses", body)
        return endpoint.read(events, responses.ResponsesCompletion(), request.on_text)

    def _turn(self, endpoint: Endpoint) -> AbstractContextManager[object]:
        return traffic.turn(endpoint.url)

    def _body(self, request: Request, dialect: Dialect) -> dict[str, Any]:
        """The request for the chat API."""
        sent = dialect.adapt(request, self.context)
        return self._with_common_fields(
            chat.body(dialect.cache.mark(sent), openrouter=dialect.features.openrouter), sent
        )

    def _with_common_fields(self, body: dict[str, Any], sent: WireRequest) -> dict[str, Any]:
        common: dict[str, Any] = {"model": self.name}
        if sent.marks_cache:
            # The key sends requests that begin alike to the machine that has their cache.
            common["prompt_cache_key"] = fingerprint(sent.messages[0])
        if sent.marks_cache and not self._provider.features.openrouter:
            # Otherwise OpenAI also charges for writing the closing prompt, which is never read.
            common["prompt_cache_options"] = {"mode": "explicit"}
        return common | body

    def _read(self, completion: Completion, endpoint: Endpoint) -> Reply:
        reply = completion.reply()
        if reply.cost is None or completion.upstream_cost_unknown:
            # An Azure deployment has a name of its own; the reply names the model behind it.
            names = dict.fromkeys([completion.model or self.name, self.name])
            costs = (catalog.price(reply, name, self._provider.prices, endpoint.url) for name in names)
            listed = next((cost for cost in costs if cost is not None), None)
            reply = replace(reply, cost=None if listed is None else listed + (reply.cost or 0.0))
        return reply

    def _endpoint(self) -> Endpoint:
        """Read anew for each request, so that a corrected key or address lets a stopped run go on."""
        key = None if self._token_provider else self._api_key or self._provider.find_key()
        return Endpoint(self._provider.find_url(), key, self.timeout, self._provider.prices == "openai")

    def _with_token(self, endpoint: Endpoint) -> Endpoint:
        """A token expires, so its provider is asked before each request. It does its own caching."""
        if not self._token_provider:
            return endpoint
        try:
            token = self._token_provider()
        except Exception as error:
            raise SetupError(f"The api_key function gave no token. {redact(repr(error))}") from error
        if not (key := checked_key(token, "What the api_key function returns")):
            raise SetupError("The api_key function gave no token.")
        return replace(endpoint, key=key)

    def _explain(self, failure: Failure, endpoint: Endpoint) -> Error:
        variables = "" if self._api_key or self._token_provider else " or ".join(self._provider.key_variables)
        return failure.explain(self.name, endpoint.url, variables or "api_key")

    def _warn_of_losses(self, request: Request, sent: WireRequest) -> None:
        if request.seed is not None and "seed" not in sent.options:
            _warn_once(f"{self.name} takes no seed here, so runs with the same seed can get other replies.")
        if "images" in self._dialect.refused and any(any(images(message)) for message in request.messages):
            _warn_once(f"{self.name} takes no images, so it was sent the text alone.")


class OpenAI(RemoteModel):
    """A model at OpenAI or, given `base_url`, on any compatible server.

    `api_key` is a key, or a function that returns a fresh token, such as Entra ID's. `context` is the window
    in tokens, `vision` says that the model accepts images, and `timeout` is how many seconds the server may
    stay silent. OPENAI_API_KEY is never sent to another `base_url`.
    """

    def __init__(
        self,
        name: str,
        base_url: str | None = None,
        api_key: str | Callable[[], str] | None = None,
        *,
        context: int | None = None,
        vision: bool = False,
        timeout: float = TIMEOUT,
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise UsageError('Name the model: OpenAI("NAME", base_url=...).')
        if not isinstance(timeout, int | float) or not 0 < timeout < 1e7:
            raise UsageError(f"timeout is a number of seconds above zero, not {timeout!r}.")
        self.name = name.strip()
        self.vision = vision
        self.timeout = timeout
        if callable(api_key):
            self._token_provider = api_key
        else:
            self._api_key = checked_key(api_key, "api_key")
        self._provider = _provider_at(base_url)
        self.context = self._provider.context if context is None else checked_window(context)
        self._endpoint()  # a missing key is reported now, not in the middle of a run

    def __repr__(self) -> str:
        return redact(f"OpenAI({self.name!r}, base_url={self._provider.url!r}, context={self.context})")

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        remember(self._api_key)  # another process has to hide it too


def _provider_at(base_url: str | None) -> Provider:
    openai = PROVIDERS["openai"]
    if base_url is None:
        return openai
    url = checked_url(base_url, "base_url")
    return replace(openai, url_variable="") if url == openai.url else Provider(url)


def _warn_once(message: str) -> None:
    if message not in _warned:
        _warned.add(message)
        warnings.warn(message, stacklevel=2)
