"""Getting a usable reply: fitting the window, correcting a bad reply, and falling over to another model."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Protocol, TypeVar

from agentkernel.core.errors import Error, ModelError
from agentkernel.core.secrets import redact
from agentkernel.core.step import Call
from agentkernel.core.text import fit, tokens, well_formed
from agentkernel.models.base import ContextOverflow, MalformedReply, Message, Model, Reply, Request
from agentkernel.models.parsing import without_reasoning

T = TypeVar("T")

ATTEMPTS = 3
"""Requests for one usable reply, and also the tries after an overflow or a passing failure."""
WRITE_AGAIN = "Write the whole reply again."
_ADVICE = " run.calls has its replies; finish() tries again, and fork(model=...) tries another model."
_MARGIN = 32  # for the chat template's own tokens


class PassingFailure(ModelError):
    """The same request may well succeed after `wait` seconds."""

    def __init__(self, message: str, wait: float = 0.0) -> None:
        super().__init__(message)
        self.wait = wait


class Unusable(ModelError):
    """A model replied, but never as asked. `fault` is what was wrong with its last reply."""

    def __init__(self, message: str, fault: MalformedReply | None = None) -> None:
        super().__init__(message)
        self.fault = fault


@dataclass(frozen=True)
class Question(Generic[T]):
    purpose: str
    agent: str
    messages: Callable[[Model, int], list[Message]]
    """Given the model and a number of tokens, messages that take no more."""
    parse: Callable[[str], T]
    schema: dict[str, Any] | None = None
    prefill: str = ""
    stop: tuple[str, ...] = ()
    seed: int | None = None
    opening: Callable[[Model], int] = lambda model: 0


class StoredReply(Protocol):
    @property
    def model(self) -> str: ...

    @property
    def text(self) -> str | None: ...

    @property
    def cut_off(self) -> bool: ...


class StoredReplies(Protocol):
    def find(self, model: Model, purpose: str, call: int) -> StoredReply | None:
        """The reply to use instead of asking `model`, if there is one."""


@dataclass
class Asker:
    """Asks on behalf of one run, and keeps each request until a step takes it."""

    reuse: StoredReplies | None = None
    on_text: Callable[[str, str, str], None] = lambda agent, purpose, text: None
    before: Callable[[Request], Request] = lambda request: request
    """May change a request, or raise to keep it from being sent."""
    after: Callable[[Request, Reply], Reply] = lambda request, reply: reply
    persist: bool = True
    """Whether to try again after a `PassingFailure`."""
    attempts: int = ATTEMPTS
    calls: list[Call] = field(default_factory=list)
    purpose: str | None = None
    """Of the first question since the calls were taken, even if it was never sent."""
    _windows: dict[str, int] = field(default_factory=dict)

    def take_calls(self) -> tuple[Call, ...]:
        calls, self.calls, self.purpose = tuple(self.calls), [], None
        return calls

    def window(self, model: Model) -> int:
        return min(model.context, self._windows.get(model.name, model.context))

    def room(self, model: Model) -> int:
        """Tokens for a request's messages."""
        return self.window(model) - _reply_room(self.window(model)) - _MARGIN

    def ask(self, models: Sequence[Model], question: Question[T]) -> T:
        """Ask each model in turn until one gives a usable reply."""
        self.purpose = self.purpose or question.purpose
        for model in models[:-1]:
            try:
                return self._ask(model, question)
            except ModelError:
                continue  # its calls record why
        return self._ask(models[-1], question)

    def _ask(self, model: Model, question: Question[T]) -> T:
        correction: list[Message] = []
        longer = False
        for attempt in range(self.attempts):
            reply = self._reply(model, question, correction, attempt, longer)
            try:
                return question.parse(_usable_text(reply))
            except MalformedReply as error:
                fault, complaint = error, str(error)
            self.calls[-1] = replace(self.calls[-1], error=complaint)
            longer = longer or reply.cut_off
            said = fit(without_reasoning(reply.text or ""), self.window(model) // 16) or "(nothing)"
            correction = [
                {"role": "assistant", "content": redact(said)},
                {"role": "user", "content": f"{complaint} {WRITE_AGAIN}"},
            ]
        raise Unusable(
            f"{model.name} gave no usable {question.purpose} reply in {self.attempts} tries. {complaint}"
            + _ADVICE,
            fault,
        )

    def _reply(
        self, model: Model, question: Question[T], correction: list[Message], attempt: int, longer: bool
    ) -> Reply:
        replies = sum(call.reply is not None for call in self.calls)
        if self.reuse and (said := self.reuse.find(model, question.purpose, replies)):
            request = self._request(model, question, correction, longer)
            reply = Reply(said.text, said.cut_off, tokens_in=0, tokens_out=0, cost=0.0)
            self._note(request, said.model, self.window(model), time.time(), reply, attempt, reused=True)
            return reply
        if prepare := getattr(model, "prepare", None):
            prepare()
        for tries_left in reversed(range(ATTEMPTS + 1)):
            request = self._filtered(self._request(model, question, correction, longer))
            try:
                return self._call(model, request, attempt + ATTEMPTS - tries_left)
            except ContextOverflow as overflow:
                if not tries_left:
                    raise
                # The estimate can be wrong too, so a window that is no news still shrinks.
                window = self.window(model)
                named = overflow.window or window
                self._windows[model.name] = named if named < window else window // 2
            except PassingFailure as failure:
                if not (tries_left and self.persist):
                    raise
                time.sleep(failure.wait)
        raise AssertionError("the last try returns or raises")

    def _filtered(self, request: Request) -> Request:
        """An opening is kept on disk, so it must not come to cover the task when messages are moved."""
        opening = request.messages[: request.opening]
        request = self.before(request)
        return request if request.messages[: request.opening] == opening else replace(request, opening=0)

    def _request(
        self, model: Model, question: Question[T], correction: list[Message], longer: bool
    ) -> Request:
        window = self.window(model)
        reply_room = _reply_room(window) * (2 if longer else 1)
        room = window - reply_room - _MARGIN - sum(tokens(message["content"]) + 8 for message in correction)
        return Request(
            question.purpose,
            question.agent,
            [*question.messages(model, room), *correction],
            question.schema,
            reply_room,
            question.seed,
            lambda text: self.on_text(question.agent, question.purpose, text),
            question.prefill,
            question.stop,
            question.opening(model),
        )

    def _call(self, model: Model, request: Request, retries: int) -> Reply:
        started = time.time()
        self.on_text(request.agent, request.purpose, "")
        try:
            reply = self.after(request, model.complete(request))
        except Exception as error:
            cause = str(error) if isinstance(error, Error) else f"{model.name} raised {error!r}"
            self._note(request, model.name, self.window(model), started, Reply(None, cost=0.0), retries)
            self.calls[-1] = replace(self.calls[-1], error=redact(cause))
            if isinstance(error, Error):
                raise
            raise ModelError(cause) from error
        reply = replace(reply, text=well_formed(redact(reply.text or "")))
        self._note(request, model.name, self.window(model), started, reply, retries)
        return reply

    def _note(
        self,
        request: Request,
        model: str,
        window: int,
        started: float,
        reply: Reply,
        retries: int,
        **more: Any,
    ) -> None:
        self.calls.append(
            Call(
                *(request.purpose, request.agent, model, window, request.messages, request.schema),
                reply=reply.text,
                cut_off=reply.cut_off,
                retries=retries + reply.retries,
                tokens_in=reply.tokens_in,
                tokens_out=reply.tokens_out,
                cached_tokens=reply.cached_tokens,
                cost=reply.cost,
                started=started,
                seconds=time.time() - started,
                **more,
            )
        )


def without_advice(message: str) -> str:
    """For a reader who has no run to act on."""
    return message.replace(_ADVICE, "")


def _reply_room(window: int) -> int:
    return min(window // 8, 4096)


def _usable_text(reply: Reply) -> str:
    if reply.cut_off:
        raise MalformedReply("The reply was cut off by the output limit, so it must be shorter.")
    if not (text := without_reasoning(reply.text or "")):
        raise MalformedReply("The reply was empty.")
    return text
