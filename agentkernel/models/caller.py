"""Calling a model for a usable reply: fitting its window, correcting a bad reply, and falling back."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol, TypeVar

from agentkernel.core.errors import Error, ModelError
from agentkernel.core.pausing import pausable
from agentkernel.core.secrets import redact
from agentkernel.core.step import Call, Step, ToolCall
from agentkernel.models.base import (
    ContextOverflow,
    MalformedReply,
    Model,
    Reply,
    Request,
    ToolsRefused,
    is_reusable,
)
from agentkernel.models.parsing import without_reasoning
from agentkernel.models.query import MARGIN, Draft, Query, reply_room
from agentkernel.models.request_key import model_identity
from agentkernel.models.sampling import Sampling
from agentkernel.models.structured import unwrapped
from agentkernel.models.tool_calls import redacted

T = TypeVar("T")

MAX_ATTEMPTS = 3
"""Requests for one usable reply, and also the tries after an overflow or a transient failure."""
REQUEST_KEYS = "request_keys"
"""In a step's data, the key of the request behind each of its replies."""
_ADVICE = " run.calls has its replies; finish() tries again, and fork(model=...) tries another model."


class TransientFailure(ModelError):
    """The same request may well succeed after `wait` seconds."""

    def __init__(self, message: str, wait: float = 0.0) -> None:
        super().__init__(message)
        self.wait = wait


class UnusableReply(ModelError):
    """A model replied, but never as asked. `fault` is what was wrong with its last reply."""

    def __init__(self, message: str, fault: MalformedReply | None = None) -> None:
        super().__init__(message)
        self.fault = fault


@dataclass(frozen=True)
class StoredReply:
    model: str
    text: str | None
    cut_off: bool
    window: int | None = None
    """The model's window, as the server turned out to have it."""
    tool_calls: tuple[ToolCall, ...] = ()
    reasoning: dict[str, Any] | None = None


class StoredReplies(Protocol):
    def find(self, model: Model, purpose: str, number: int, key: Callable[[], str]) -> StoredReply | None:
        """The stored reply to use as reply `number` of the next step, whose request has `key`, if any."""


@dataclass
class Caller:
    """Calls models for one run, and keeps a record of each call until a step takes it."""

    reuse: StoredReplies | None = None
    on_text: Callable[[str, str, str], None] = lambda agent, purpose, text: None
    before: Callable[[Request], object] = lambda request: None
    """May raise, to keep a request from being sent. A stored reply does not pass through it."""
    after: Callable[[Request, Reply], Reply] = lambda request, reply: reply
    rewrite: Callable[[Request], Request] = lambda request: request
    """The user's hook, which may change a request or raise."""
    persist: bool = True
    """Whether to try again after a `TransientFailure`."""
    attempts: int = MAX_ATTEMPTS
    sampling: Callable[[str], Sampling] = lambda role: Sampling()
    calls: list[Call] = field(default_factory=list)
    purpose: str | None = None
    """Of the first query since the calls were taken, even if it was never sent."""
    by_world: bool = False
    _keys: list[str] = field(default_factory=list, init=False)
    _windows: dict[str, int] = field(default_factory=dict)
    _refused_tools: set[str] = field(default_factory=set)

    def for_world(self, before: Callable[[Request], object]) -> "Caller":
        """A caller whose calls join this one's. The agents' hooks and sampling do not apply to it."""
        caller = Caller(self.reuse, before=before, calls=self.calls, by_world=True)
        caller._keys = self._keys
        return caller

    def take_calls(self) -> tuple[Call, ...]:
        calls, self.calls, self._keys, self.purpose = tuple(self.calls), [], [], None
        return calls

    def with_keys(self, step: Step) -> Step:
        """`step` with the keys of the calls that have yet to be taken, so that a later run can reuse them."""
        return (
            replace(step, details={**step.details, REQUEST_KEYS: list(self._keys)})
            if any(self._keys)
            else step
        )

    def window(self, model: Model) -> int:
        return min(model.context, self._windows.get(model.name, model.context))

    def room(self, model: Model, role: str = "") -> int:
        """Tokens for a request's messages."""
        return self.window(model) - reply_room(self.window(model), self.sampling(role)) - MARGIN

    def ask(self, models: Sequence[Model], query: Query[T]) -> T:
        """Ask each model in turn until one gives a usable reply."""
        return self._with_fallback(models, query.purpose, lambda model: self._ask(model, query))

    def relay(self, models: Sequence[Model], query: Query[Any]) -> Reply:
        """The first reply that one of the models gives, unparsed and uncorrected."""
        return self._with_fallback(models, query.purpose, lambda model: self._reply(model, query))

    def _with_fallback(self, models: Sequence[Model], purpose: str, ask: Callable[[Model], T]) -> T:
        self.purpose = self.purpose or purpose
        for model in models[:-1]:
            with suppress(ModelError):  # its calls record why
                return ask(model)
        return ask(models[-1])

    def _ask(self, model: Model, query: Query[T]) -> T:
        rejected, longer, attempts = None, False, query.attempts or self.attempts
        for attempt in range(attempts):
            reply = self._reply(model, query, rejected, attempt, longer)
            try:
                return _parsed(query, reply)
            except MalformedReply as error:
                fault, complaint = error, str(error)
            if query.tools and self.calls[-1].tools and not reply.tool_calls:
                # Some servers take tools without a word, and then drop them or cannot parse the calls.
                is_demanded = query.tools.choice == "required" and not reply.cut_off
                if _has_unparsed_call(reply) or (is_demanded and attempt):
                    self._refused_tools.add(model.name)
                elif is_demanded:
                    complaint = "The reply called no tool, and it must call one."
            rejected = self.calls[-1] = replace(self.calls[-1], error=complaint)
            longer = longer or reply.cut_off
        if reply.cut_off and (limit := self.sampling(query.role or query.agent).max_tokens):
            complaint += f" That limit is your max_tokens={limit}."
        raise UnusableReply(
            f"{model.name} gave no usable {query.purpose} reply in {attempts} tries. {complaint}" + _ADVICE,
            fault,
        )

    def _reply(
        self,
        model: Model,
        query: Query[T],
        rejected: Call | None = None,
        attempt: int = 0,
        longer: bool = False,
    ) -> Reply:
        def new_draft() -> Draft:
            is_native = bool(getattr(model, "native_tools", False)) and model.name not in self._refused_tools
            window, sampling = self.window(model), self.sampling(query.role or query.agent)
            return Draft(
                model, query, rejected, window, is_native, sampling, longer, self.rewrite, self.on_text
            )

        first = new_draft()
        if reply := self._stored_reply(first, attempt):
            return reply
        if prepare := getattr(model, "prepare", None):
            pausable(prepare)
            prepared = new_draft()
            if (prepared.window, prepared.is_native) != (first.window, first.is_native) and (
                reply := self._stored_reply(first := prepared, attempt)
            ):
                return reply
        for tries_left in reversed(range(MAX_ATTEMPTS + 1)):
            draft = first if tries_left == MAX_ATTEMPTS else new_draft()
            self.before(draft.request)
            sent = draft.sent
            # A later run looks for the request as it is at first, before any server has refused it.
            key = first.key if is_reusable(model) else ""
            try:
                reply = self._call(model, sent, attempt + MAX_ATTEMPTS - tries_left)
            except ContextOverflow as overflow:
                if not tries_left:
                    raise
                # The estimate can be wrong too, so a window that is no news still shrinks.
                window = self.window(model)
                named = overflow.window or window
                self._windows[model.name] = named if named < window else window // 2
            except ToolsRefused:
                if not (tries_left and sent.tools):
                    raise
                self._refused_tools.add(model.name)
            except TransientFailure as failure:
                if not (tries_left and self.persist):
                    raise
                pausable(partial(time.sleep, failure.wait))
            else:
                self._keys.append(key)
                return reply
        raise AssertionError("the last try returns or raises")

    def _stored_reply(self, draft: Draft, attempt: int) -> Reply | None:
        model, number = draft.model, sum(call.reply is not None for call in self.calls)
        stored = self.reuse and self.reuse.find(model, draft.query.purpose, number, lambda: draft.key)
        if not stored:
            return None
        reply = Reply(
            stored.text, stored.cut_off, tokens_in=0, tokens_out=0, cost=0.0, tool_calls=stored.tool_calls
        )
        is_keyed = is_reusable(model)
        self._keys.append(draft.key if is_keyed else "")
        if stored.window and stored.window < draft.window:
            self._windows[model.name] = stored.window
        request = draft.sent if is_keyed else draft.request
        more = {"reused": True, "reasoning": stored.reasoning}
        self._record_call(request, stored.model, self.window(model), time.time(), reply, attempt, **more)
        return reply

    def _call(self, model: Model, request: Request, retries: int) -> Reply:
        started = time.time()
        self.on_text(request.agent, request.purpose, "")
        is_person = getattr(model, "spec", None) == "manual"  # a form or a prompt needs the main thread
        try:
            reply = self.after(request, pausable(partial(model.complete, request), may_move=not is_person))
        except Exception as error:
            cause = str(error) if isinstance(error, Error) else f"{model.name} raised {error!r}"
            spent = getattr(error, "spent", None)  # a reply that was filtered out is still paid for
            usage = spent if isinstance(spent, Reply) else Reply(None, cost=0.0)
            self._record_call(request, model.name, self.window(model), started, usage, retries)
            self.calls[-1] = replace(self.calls[-1], error=redact(cause))
            if isinstance(error, Error):
                raise
            raise ModelError(cause) from error
        reply = redacted(reply)
        blocks = list(reply.reasoning_blocks) if reply.tool_calls else []
        reasoning = {"model": model_identity(model), "blocks": blocks} if blocks else None
        self._record_call(
            request, model.name, self.window(model), started, reply, retries, reasoning=reasoning
        )
        return reply

    def _record_call(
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
                cache_write_tokens=reply.cache_write_tokens,
                cost=reply.cost,
                started=started,
                seconds=time.time() - started,
                sampling=request.sampling.given() or None,
                tools=list(request.tools) or None,
                tool_calls=reply.tool_calls,
                by_world=self.by_world,
                **more,
            )
        )


def without_advice(message: str) -> str:
    """An error's message without its advice about the run, for a reader who has none."""
    return message.replace(_ADVICE, "")


def _has_unparsed_call(reply: Reply) -> bool:
    """Whether the text starts or ends with the markup in which many open models write a native call."""
    text = (reply.text or "").strip()
    return (text.startswith("<tool_call>") or text.endswith("</tool_call>")) and '"action"' not in text


def _parsed(query: Query[T], reply: Reply) -> T:
    if reply.cut_off:
        raise MalformedReply("The reply was cut off by the output limit, so it must be shorter.")
    if query.tools and reply.tool_calls:
        return query.tools.parse(reply)
    if query.tools and _has_unparsed_call(reply):
        raise MalformedReply("A call in that form cannot be read. Use the form that the prompt gives.")
    if not (text := without_reasoning(reply.text or "")):
        raise MalformedReply("The reply was empty.")
    return query.parse(unwrapped(text, query.schema))
