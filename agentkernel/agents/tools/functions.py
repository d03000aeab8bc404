"""A Python function as a tool."""

import inspect
import json
import math
import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, NotRequired, cast

from agentkernel.agents import tool_functions, watching
from agentkernel.agents.base import Report, Turn
from agentkernel.agents.tools.background import Background
from agentkernel.agents.tools.offer import Arguments, Offer, Problem, checked_timeout, marked, timed_out
from agentkernel.agents.tools.outcomes import had_no_answer, with_doubt
from agentkernel.agents.tools.schemas import inlined
from agentkernel.core.errors import UsageError
from agentkernel.core.secrets import SECRET_NAME, redact
from agentkernel.safety.code import Effect, Permit, Rules, Touch, Watch
from agentkernel.safety.code.watch import hook
from agentkernel.safety.risk import Level
from agentkernel.world.kernel import python
from agentkernel.world.kernel.deadline import TimedOut, deadline
from agentkernel.world.kernel.displays import Displays
from agentkernel.world.kernel.streams import Streams

if TYPE_CHECKING:
    from pydantic import TypeAdapter

# One loop serves every async function, so that they can keep and share connections.
_loop: Background | None = None


class Tool:
    """A function, with what its signature and docstring cannot say. `timeout` is in seconds."""

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        description: str | None = None,
        risk: Level = "reversible",
        timeout: float = 120,
    ) -> None:
        import docstring_parser

        if not callable(function):
            raise UsageError(f"A tool is a function, an ak.Tool or an ak.MCP, not {function!r}.")
        original = _without_partial(function)
        name = getattr(original, "__name__", type(original).__name__) if name is None else name
        if not isinstance(name, str) or not re.fullmatch(r"[\w.-]{1,128}", name):
            raise UsageError(f'{name!r} cannot name a tool. Give it a word: ak.Tool(function, name="find").')
        self.name = name
        self._function = function
        self._timeout = checked_timeout(timeout)
        self._signature = _signature(function, name)
        # An argument that a partial has set is the user's choice, and may be a key.
        fixed = function.keywords if isinstance(function, partial) else {}
        parameters = [each for each in self._signature.parameters.values() if each.name not in fixed]
        self._adapter = _adapter(parameters, name)
        docstring = docstring_parser.parse(inspect.getdoc(original) or "")
        schema = inlined(self._adapter.json_schema())
        notes = {entry.arg_name: entry.description for entry in docstring.params}
        for parameter, inner in schema["properties"].items():
            if notes.get(parameter):
                inner.setdefault("description", notes[parameter])
            if _can_be_shown(parameter, default := self._signature.parameters[parameter].default):
                inner["default"] = default
        description = str(description or docstring.description or "").strip()
        self._offer = Offer(name, description, redact(schema), marked(risk), self._problems, self._call)

    def __repr__(self) -> str:
        return f"<Tool {self.name}>"

    def _offers(self) -> list[Offer]:
        return [self._offer]

    def _problems(self, arguments: Arguments) -> list[Problem]:
        from pydantic import ValidationError

        try:
            self._adapter.validate_json(json.dumps(arguments))
        except ValidationError as error:
            return [(problem["loc"], problem["msg"]) for problem in error.errors()]
        return []

    def _call(self, arguments: Arguments, turn: Turn) -> Report:
        error, is_unknown, interrupted = None, False, False
        watch = Watch(
            watching.judge(turn), _rules(turn), getattr(_without_partial(self._function), "__globals__", {})
        )
        with Streams(turn.show) as streams, Displays(streams.write) as displays:
            try:
                with watch, deadline(self._timeout):
                    result = self._result(self._adapter.validate_json(json.dumps(arguments)), watch)
                    displays.show(result)
            except TimedOut:
                error, is_unknown = timed_out(self._timeout), True
            except KeyboardInterrupt:
                error, is_unknown, interrupted = "The user interrupted this before it finished.", True, True
            except (Exception, SystemExit) as raised:  # noqa: BLE001 - whatever a tool raises is its outcome
                error, is_unknown = python.explain(raised)[0], had_no_answer(raised)
        if watch.is_stopped:
            why = watch.error or f"It {watch.stopped[0].reason}, and a fork leaves its parent's files alone."
            error = f"The tool was stopped. {why}"
        if error and not interrupted and getattr(turn, "heals", True):
            watch.roll_back_transactions()
        text = "\n".join(filter(None, [streams.text.strip("\n"), error]))
        details = watching.changes(watch, turn)
        if error:
            details["error"] = error
        elif tool_functions.needed_call(turn.steps):
            details |= tool_functions.returned(result)
        if interrupted:
            details["interrupted"] = True
        report = Report(text, not error, outputs=displays.bundles, details=details)
        if error and (done := watching.done(watch)):
            return with_doubt(report, f"It had acted, and that was not rolled back: it {done}.")
        return with_doubt(report) if is_unknown else report

    def _result(self, values: Arguments, watch: Watch) -> object:
        positional = [
            values.pop(parameter.name, parameter.default)
            for parameter in self._signature.parameters.values()
            if parameter.kind is parameter.POSITIONAL_ONLY
        ]
        result = self._function(*positional, **values)
        result = list(result) if inspect.isgenerator(result) else result
        return _awaited(result, watch) if inspect.isawaitable(result) else result


def _without_partial(function: Callable[..., Any]) -> Callable[..., Any]:
    return function.func if isinstance(function, partial) else function


def _rules(turn: Turn) -> Rules:
    """A tool is the user's own code, so nothing is stopped but a fork's reaching into its parent."""
    parents = watching.parents(turn)

    def reaches_parent(effect: Effect) -> bool:
        return bool(parents and isinstance(effect, Touch) and effect.path and parents.holds(effect.real))

    is_fenced = getattr(turn, "is_fenced", False)
    return Rules(
        Permit(turn.workspace, is_unlimited=True), reaches_parent if is_fenced else None, parents=parents
    )


def _signature(function: Callable[..., Any], name: str) -> inspect.Signature:
    try:
        return inspect.signature(function, eval_str=True)
    except (ValueError, TypeError, NameError, AttributeError, SyntaxError) as error:
        raise UsageError(
            f"The signature of the tool {name} cannot be read: {error}. Wrap it in a function whose "
            "annotations are defined when it runs."
        ) from error


def _adapter(parameters: list[inspect.Parameter], tool: str) -> "TypeAdapter[Arguments]":
    """A dict leaves out what the model does not give, so the function's own defaults apply."""
    from pydantic import ConfigDict, PydanticUserError, TypeAdapter, with_config
    from pydantic.fields import FieldInfo
    from typing_extensions import TypedDict

    fields: dict[str, Any] = {}
    for parameter in parameters:
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        kind: Any = Any if parameter.annotation is parameter.empty else parameter.annotation
        try:
            TypeAdapter(kind).json_schema()
        except PydanticUserError as error:
            if parameter.default is not parameter.empty:
                continue
            raise UsageError(
                f"A model cannot write the parameter {parameter.name} of the tool {tool} in JSON. Give it "
                "a plainer type, such as str, list[int] or a dataclass, or set it with functools.partial."
            ) from error
        if isinstance(parameter.default, FieldInfo):
            fields[parameter.name] = Annotated[kind, parameter.default]
        else:
            fields[parameter.name] = kind if parameter.default is parameter.empty else NotRequired[kind]
    takes_more = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    configure = with_config(ConfigDict(extra="allow" if takes_more else "forbid"))
    return TypeAdapter(configure(cast(Any, TypedDict)("Arguments", fields)))


def _can_be_shown(parameter: str, default: object) -> bool:
    plain = type(default) in (str, int, bool) or (type(default) is float and math.isfinite(default))
    return plain and not SECRET_NAME.search(parameter)


def _awaited(result: Awaitable[object], watch: Watch) -> object:
    import asyncio

    async def for_ever() -> None:
        await asyncio.Event().wait()

    async def wait() -> object:
        with watch.threads.job():
            return await result

    global _loop
    if _loop is None or not _loop.alive:
        with hook.listening(None):  # the loop is ours, and outlives the call
            _loop = Background(for_ever)
    return _loop.run(wait, math.inf)
