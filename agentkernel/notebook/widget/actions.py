"""What each button does to a run, with the line of Python that does the same."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from agentkernel.core.errors import UsageError
from agentkernel.core.run import Run, journal_of
from agentkernel.replay import divergence

MORE_ROUNDS = 10


@dataclass(frozen=True)
class ButtonAction:
    """What a button does, with the equivalent line of Python."""

    python: str
    begin: Callable[[], Run]
    """The quick part. It returns the run to continue: the same one, or a fork."""
    go_on: Callable[[Run], object] = Run.finish


def button_action(run: Run, verb: str, details: Mapping[str, Any], variables: dict[str, Any]) -> ButtonAction:
    name, text = expression_for(run, variables), str(details.get("text") or "")
    if verb in ("approve", "deny") and details.get("seen") != len(run):
        raise UsageError("The run has gone on since this was shown. Look again at what waits.")
    match verb:
        case "run":
            return ButtonAction(f"{name}.finish()", lambda: run)
        case "step":
            return ButtonAction(f"{name}.step()", lambda: run, Run.step)
        case "approve":
            return ButtonAction(f"{name}.approve().finish()", run.approve)
        case "deny":
            return ButtonAction(f"{name}.deny({repr(text) if text else ''}).finish()", lambda: run.deny(text))
        case "say":
            return ButtonAction(f"{name}.say({text!r}).finish()", lambda: run.say(text))
        case "extend":
            return ButtonAction(
                f"{name}.extend(rounds={MORE_ROUNDS}).finish()", lambda: run.extend(MORE_ROUNDS)
            )
        case "fork":
            return _fork(run, name, details.get("at"), details.get("text"), variables)
        case "switch":
            return _switch(run, name, divergence.live_model() if details.get("live") else "manual", variables)
    raise UsageError(f"There is no action {verb!r}.")


def _fork(
    run: Run, name: str, at: int | None, content: str | None, variables: dict[str, Any]
) -> ButtonAction:
    free = divergence.free_name(variables)

    def begin() -> Run:
        variables[free] = fork = run.fork(at, replace=content, name=free)
        return fork

    edit = "" if content is None else f", replace={content!r}"
    return ButtonAction(f"{free} = {name}.fork(at={at}{edit})", begin, lambda fork: None)


def _switch(run: Run, name: str, model: str, variables: dict[str, Any]) -> ButtonAction:
    """Continue with another model, from the step at which the run diverged from its recording."""
    free, at = divergence.free_name(variables), divergence.last_good_step(journal_of(run))

    def begin() -> Run:
        variables[free] = fork = run.fork(at, model=model, name=free)
        return fork

    return ButtonAction(f"{free} = {name}.fork(at={at}, model={model!r}).finish()", begin)


def runs_in(variables: Mapping[str, Any]) -> dict[str, Run]:
    # `type`, because `isinstance` would wake lazy proxies among the user's variables.
    return {
        name: value
        for name, value in list(variables.items())
        if issubclass(type(value), Run) and not name.startswith("_")
    }


def expression_for(run: Run, variables: Mapping[str, Any]) -> str:
    """How the user's own code would name this run."""
    for name, value in runs_in(variables).items():
        if value is run:
            return name
    return "ak.last()" if divergence.is_latest(journal_of(run)) else f"ak.load({run.id!r})"
