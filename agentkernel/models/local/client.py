"""The client of the embedded model's server: the OpenAI back end, with what only that server understands."""

import json
import threading
import time
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from agentkernel.core.errors import Error, ModelError
from agentkernel.models.base import Reply, Request
from agentkernel.models.local import machine, prefix_cache
from agentkernel.models.local.server import ModelServer
from agentkernel.models.openai.dialect import Dialect
from agentkernel.models.openai.endpoint import Endpoint
from agentkernel.models.openai.errors import Failure
from agentkernel.models.openai.model import OpenAI
from agentkernel.models.sampling import Sampling
from agentkernel.models.wire.completion import Completion
from agentkernel.models.wire.usage import metered

TEMPERATURE = 0.7
MAX_WRITING_SECONDS = 60.0
THINKING_TOKENS = {"minimal": 128, "low": 512, "medium": 1024, "high": 2048, "xhigh": 4096, "max": 4096}

# Left to `response_format`, a small model spends a quarter of its tokens on indenting the JSON.
_ON_ONE_LINE = {
    "whitespace_flexible": False,
    "item_separator": ", ",
    "key_separator": ": ",
    "coerce_one_of": True,
    "lenient": True,
}


class _OutOfTime(Exception):
    """Carries the reply so far."""


class Client(OpenAI):
    def __init__(self, server: ModelServer) -> None:
        self.server = server
        self._is_cold = not server.is_shared
        self._warming = threading.Lock()
        super().__init__(server.path.stem, server.endpoint().url, context=server.window())

    def complete(self, request: Request) -> Reply:
        with self._warming:  # a request sent meanwhile would be saved in place of the opening
            if self._is_cold and request.opening > 1:  # a system message alone is read in a moment
                self._load_opening(request)
        if not (request.sampling.max_tokens or _thinking_tokens(request)):  # or the user chose its length
            request = _with_deadline(request)
        try:
            with metered() as usage:
                *_, reply = self._send(request, usage)
        except _OutOfTime as late:
            return Reply(str(late), cut_off=True, cost=0.0)
        return usage.added_to(reply)

    def _load_opening(self, request: Request) -> None:
        messages = [*request.messages[: request.opening], {"role": "user", "content": ""}]
        opening = Request(request.purpose, request.agent, messages, max_tokens=1)
        body = self._body(opening, Dialect("max_tokens", thinks=False))
        prefix_cache.load(self._endpoint(), self.server.path, body)
        self._is_cold = False

    def _endpoint(self) -> Endpoint:
        return self.server.endpoint()

    def _turn(self, endpoint: Endpoint) -> AbstractContextManager[object]:
        return self.server.turn()

    def _body(self, request: Request, dialect: Dialect) -> dict[str, Any]:
        sampling, thinking = request.sampling, _thinking_tokens(request)
        temperature = sampling.temperature
        if temperature is None:
            # Greedy thinking goes round in circles.
            temperature = TEMPERATURE if thinking or request.seed is not None else 0
        body = super()._body(replace(request, schema=None, sampling=Sampling()), dialect) | {
            # Set here, or a stray <think> would earn the room that hosted reasoning models get.
            "max_tokens": request.max_tokens + thinking,
            "temperature": temperature,
            "chat_template_kwargs": {"enable_thinking": bool(thinking)},
        }
        if sampling.top_p is not None:
            body["top_p"] = sampling.top_p
        if request.schema:
            schema = json.dumps(request.schema | {"x-guidance": _ON_ONE_LINE})
            body["grammar"] = f"%llguidance {{}}\nstart: %json {schema}"
        if request.seed is not None:
            body["seed"] = request.seed % 0xFFFFFFFF  # which itself would mean a random seed
        if request.stop:
            body |= {"stop": list(request.stop), "verbose": True}  # llama.cpp only then says which was met
        return body

    def _read(self, completion: Completion, endpoint: Endpoint) -> Reply:
        reply = replace(completion.reply(), cost=0.0)
        if stop := completion.extras.get("__verbose", {}).get("stopping_word"):
            return replace(reply, text=(reply.text or "") + stop)
        return reply

    def _explain(self, failure: Failure, endpoint: Endpoint) -> Error:
        if failure.status is not None:
            return super()._explain(failure, endpoint)
        return ModelError(
            f"The embedded model keeps stopping, perhaps for lack of memory. It said: "
            f"{self.server.last_error()}. Free some memory and try again. {machine.ALTERNATIVES}"
        )


def _thinking_tokens(request: Request) -> int:
    """None unless asked for, as it takes minutes on a CPU, or where a grammar or prefill opens the reply."""
    if request.schema or request.prefill:
        return 0
    return THINKING_TOKENS.get(request.sampling.reasoning or "", 0)


def _with_deadline(request: Request) -> Request:
    """The request, raising `_OutOfTime` once its reply has been streaming for too long."""
    started: float | None = None

    def on_text(text: str) -> None:
        nonlocal started
        started = started or time.monotonic()
        if request.on_text:
            request.on_text(text)
        if time.monotonic() - started > MAX_WRITING_SECONDS:
            raise _OutOfTime(text)

    return replace(request, on_text=on_text)
