"""The back end for every server that speaks OpenAI's chat API."""

import time
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

from agentkernel.core.errors import Error, ModelError, UsageError
from agentkernel.core.secrets import redact, remember
from agentkernel.models.base import Reply, Request, checked_window
from agentkernel.models.openai.context_window import ollama_window, vllm_window
from agentkernel.models.openai.dialect import Dialect
from agentkernel.models.openai.endpoint import Completion, Endpoint
from agentkernel.models.openai.errors import Failure
from agentkernel.models.openai.prices import price
from agentkernel.models.openai.providers import PROVIDERS, Provider, checked_key, checked_url

TIMEOUT = 300.0

# Each cell resolves its spec anew, and should not pay again for what an earlier one learnt.
_dialects: dict[tuple[str, str], Dialect] = {}


class Traffic:
    """Rate limiting. A process that shares its servers with others replaces `traffic`."""

    def turn(self, url: str) -> AbstractContextManager[object]:
        """Wait until a request may be sent, within the block."""
        return nullcontext()

    def back_off(self, url: str, seconds: float) -> None:
        """Wait, after the server has reported too many requests."""
        time.sleep(seconds)


traffic = Traffic()


class OpenAI:
    """A model at OpenAI or, given `base_url`, on any compatible server.

    `context` is its window in tokens, `vision` says that it accepts images, and `timeout` is how many
    seconds the server may stay silent. OPENAI_API_KEY is never sent to another `base_url`.
    """

    def __init__(
        self,
        name: str,
        base_url: str | None = None,
        api_key: str | None = None,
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
        self._api_key = checked_key(api_key, "api_key")
        self._provider = self._choose_provider(base_url)
        self.context = self._provider.context if context is None else checked_window(context)
        self._endpoint()  # a missing key is reported now, not in the middle of a run

    def __repr__(self) -> str:
        return redact(f"OpenAI({self.name!r}, base_url={self._provider.url!r}, context={self.context})")

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        remember(self._api_key)  # another process has to hide it too

    @property
    def _server(self) -> str:
        """Part of each request's key: two servers may have different models of one name."""
        return self._endpoint().url

    def complete(self, request: Request) -> Reply:
        unlearnt = Dialect(self._provider.limit, self._provider.thinks)
        dialect = _dialects.setdefault((self._endpoint().url, self.name), unlearnt)
        room = dialect.room(request, self.context)
        reply = self._send(request, dialect)
        if reply.cut_off and dialect.room(request, self.context) > room:
            # Thinking used up a limit that was set before the model was known to think.
            return _with_usage_of(reply, self._send(request, dialect))
        return reply

    def _send(self, request: Request, dialect: Dialect) -> Reply:
        retries = 0
        while True:
            endpoint, body = self._endpoint(), self._body(request, dialect)
            try:
                with self._turn(endpoint):
                    completion = endpoint.chat(body, request.on_text)
            except Failure as failure:
                self.context = min(self.context, failure.window or self.context)
                dialect.learn(failure, request, body)
                if self._body(request, dialect) != body:
                    continue  # the refusal taught us something: a parameter to drop, or less room to ask for
                if (pause := failure.pause(retries)) is None:
                    raise self._explain(failure, endpoint) from None
                traffic.back_off(endpoint.url, pause) if failure.status == 429 else time.sleep(pause)
                retries += 1
            else:
                dialect.thinks |= completion.thought
                return replace(self._read(completion, endpoint), retries=retries)

    def _turn(self, endpoint: Endpoint) -> AbstractContextManager[object]:
        return traffic.turn(endpoint.url)

    def _body(self, request: Request, dialect: Dialect) -> dict[str, Any]:
        return {"model": self.name, **dialect.body(request, self.context)}

    def _read(self, completion: Completion, endpoint: Endpoint) -> Reply:
        if completion.refusal or completion.finish == "content_filter":
            reason = completion.refusal or "The provider's content filter stopped the reply."
            raise ModelError(f"{self.name} would not answer. Reword the task, or change model. {reason}")
        reply = completion.reply()
        if reply.cost is not None:
            return reply
        # An Azure deployment has a name of its own; the reply names the model behind it.
        names = dict.fromkeys([completion.model or self.name, self.name])
        costs = (price(reply, name, self._provider.prices, endpoint.url) for name in names)
        return replace(reply, cost=next((cost for cost in costs if cost is not None), None))

    def _choose_provider(self, base_url: str | None) -> Provider:
        openai = PROVIDERS["openai"]
        if base_url is None:
            return openai
        url = checked_url(base_url, "base_url")
        return replace(openai, url_variable="") if url == openai.url else Provider(url)

    def _endpoint(self) -> Endpoint:
        """Read anew for each request, so that a corrected key or address lets a stopped run go on."""
        key = self._api_key or self._provider.find_key()
        return Endpoint(self._provider.find_url(), key, self.timeout, self._provider.prices == "openai")

    def _explain(self, failure: Failure, endpoint: Endpoint) -> Error:
        key_source = "api_key" if self._api_key else " or ".join(self._provider.key_variables) or "api_key"
        return failure.explain(self.name, endpoint.url, key_source)


class ProviderModel(OpenAI):
    """The model of a spec such as `anthropic:NAME`."""

    def __init__(self, provider: str, name: str) -> None:
        if not name:
            raise UsageError(f"Name the model too, as in {provider}:{PROVIDERS[provider].example}.")
        self.spec = f"{provider}:{name}"
        self._kind = provider
        self._ask_window = {"ollama": ollama_window, "vllm": vllm_window}.get(provider)
        super().__init__(name)

    def __repr__(self) -> str:
        return f"<model {self.spec}>"

    def prepare(self) -> None:
        if self._ask_window and (window := self._ask_window(self._endpoint(), self.name)):
            self.context, self._ask_window = window, None

    def _choose_provider(self, base_url: str | None) -> Provider:
        return PROVIDERS[self._kind]


def _with_usage_of(wasted: Reply, reply: Reply) -> Reply:
    def total(field: str) -> Any:
        first, second = getattr(wasted, field), getattr(reply, field)
        return second if first is None or second is None else first + second

    counted = ("tokens_in", "tokens_out", "cached_tokens", "cost", "retries")
    return replace(reply, **{field: total(field) for field in counted})
