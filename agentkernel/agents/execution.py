"""Running blocks within what was approved, and what follows when they reach beyond it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from agentkernel.agents import watching
from agentkernel.agents.base import Report, Turn
from agentkernel.agents.details import NO_OUTPUT, NextAction, TurnDetails, details_of
from agentkernel.models.parsing import Block
from agentkernel.safety import code
from agentkernel.safety.code import Harm, Permit, Possible, Touch
from agentkernel.safety.code.effects import Alter
from agentkernel.safety.code.permit import is_creation
from agentkernel.safety.code.source.calls import UNKNOWN_COMMAND
from agentkernel.safety.code.source.script import Script, accumulates, delegates, has_loop
from agentkernel.safety.risk import Action, Risk
from agentkernel.world.kernel import Kernel, Outcome

_MAY_DO_MORE = (
    "may do more that cannot be told in advance, and will stop to ask before any that cannot be undone"
)
_FENCED = "A fork changes files outside its own folder only with a person's approval."


def action_of(blocks: Sequence[Block], risk: Risk, **more: Any) -> Action:
    arguments = {"blocks": [[block.language, block.code] for block in blocks], **more}
    return Action("execute", "run", arguments, "\n".join(map(str, blocks)), risk)


class Execution:
    def __init__(self, blocks: Sequence[Block], turn: Turn) -> None:
        self._blocks, self._turn, self._script = blocks, turn, Script(blocks)
        self._effects = code.read(blocks, turn.namespace, turn.workspace)

    def proposal(self) -> Action:
        """The action, with all that reading it shows."""
        judge = watching.judge(self._turn)
        risk = judge.worst(self._effects)
        if risk.level != "irreversible":
            return action_of(self._blocks, risk)
        harms = judge.harms(self._effects)
        permit = self._granted(Permit(self._turn.workspace), harms, self._script)
        failed = next(
            (details_of(step) for step in reversed(self._turn.steps) if step.kind == "execute"),
            TurnDetails(),
        )
        if "stopped" in failed:  # this code is likely to reach what the last was stopped at
            permit.include(Permit.from_data(self._turn.workspace, failed["stopped"]))
        reason = permit.reason()
        if "done" in failed:
            reason += f". The last try failed, but what it had done stays: it {failed['done']}"
        return action_of(self._blocks, Risk("irreversible", reason), permit=permit.data())

    def run(self, action: Action, timeout: float) -> Report:
        turn, kernel = self._turn, cast(Kernel, self._turn.part("kernel"))
        permit, probe = self._permit(action), code.Probe(self._effects)
        if changed := self._changed_since(permit, action):
            return changed
        blocks = getattr(turn, "with_cells_read", list)(self._blocks)
        if getattr(kernel, "confined", False):
            outcome = kernel.run(blocks, timeout, turn.show)
            unwritten = [path for path in probe.unwritten(None) if path.is_relative_to(turn.workspace)]
            return _report(outcome, {"wrote": ["."]}, unwritten)

        judge, parents = watching.judge(turn), watching.parents(turn)
        is_fenced = action.fenced and action.risk.level == "irreversible"
        fence, consult = judge.trespass if is_fenced else None, getattr(turn, "consult", None)
        rules = code.Rules(permit, fence, consult, parents, self._script.running, set(_deleted(action)))
        inputs, outcome = self._script.inputs(turn.namespace, turn.workspace), Outcome("")
        environment = _environment()
        with code.Watch(judge, rules, turn.namespace) as watch:
            touches = [effect for effect in self._effects if isinstance(effect, Touch)]
            if parents:
                named = parents.named_in("\n".join(block.code for block in self._blocks))
                watch.check_reads(sorted(set(named) - {touch.path for touch in touches}))
            if not watch.error and watch.allows(*(touch for touch in touches if touch.unseen)):
                outcome = kernel.run(blocks, timeout, turn.show)
        report = self._outcome(action, rules, watch, outcome, probe, inputs)
        if "held" in report.details or ("error" in report.details and getattr(turn, "heals", True)):
            watch.roll_back_transactions()
            if names := sorted({name for name, _ in environment ^ _environment()}):
                note = f"Not rolled back: the environment's {', '.join(names)}."
                report = replace(report, content=f"{report.content}\n{note}")
        return report

    def _outcome(
        self,
        action: Action,
        rules: code.Rules,
        watch: code.Watch,
        outcome: Outcome,
        probe: code.Probe,
        inputs: list[str],
    ) -> Report:
        permit, fence, details = rules.permit, rules.fence, watching.changes(watch, self._turn)
        if watch.error:
            return _failure(f"The code was stopped. {watch.error}", outcome, details, watch)
        if not watch.stopped:
            return _with_irreversible(_report(outcome, details, probe.unwritten(watch.files.touches)), watch)
        stopped = f"The code was stopped: it {watch.stopped[0].reason}."
        if fence and any(fence(harm.effect) for harm in watch.stopped):
            return _failure(f"{stopped} {_FENCED}", outcome, details, watch)
        if watch.done:
            return self._stopped_midway(action, permit, watch, outcome, details)
        permit = self._extended(permit, watch)
        permit.inputs = inputs
        return _held(stopped, self._next(action, permit), details)

    def _permit(self, action: Action) -> Permit:
        workspace, given = self._turn.workspace, action.arguments.get("permit")
        if action.risk.level == "irreversible" and getattr(self._turn, "never_asks", False):
            return Permit(workspace, is_unlimited=True)
        if given == "as written":
            return self._granted(Permit(workspace), watching.judge(self._turn).harms(self._effects))
        if action.risk.level != "irreversible":
            return Permit(workspace)
        return Permit.from_data(workspace, given) if given else Permit(workspace, wording=action.risk.reason)

    def _changed_since(self, permit: Permit, action: Action) -> Report | None:
        """A report, if the code would now do something other than what was shown."""
        turn = self._turn
        if permit.is_unlimited:
            return None
        harms = watching.judge(turn).harms(self._effects)
        listed = [harm for harm in harms if _has_target(harm)] if permit.keys else _certain(harms)
        names = []
        if permit.inputs is not None:
            differing = set(permit.inputs) ^ set(self._script.inputs(turn.namespace, turn.workspace))
            names = sorted({entry.rpartition(" ")[0] for entry in differing})
        if all(map(permit.covers, listed)) and not names:
            return None
        fresh = self._granted(Permit(turn.workspace), harms, self._script)
        if not _certain(harms):  # only running it shows its target, so let it run up to that
            permit.keys, permit.opens, permit.shown, permit.inputs = set(), {}, [], None
            return None
        why = f"{', '.join(names)} changed while it waited" if names else "Its target is not the one shown"
        note = f"{why}, so nothing was run"
        return _held(f"{note}.", self._next(action, fresh), {"wrote": []}, note)

    def _granted(self, permit: Permit, harms: Sequence[Harm], script: Script | None = None) -> Permit:
        """With `script`, a target that has no exact key is tied to the values that the script reads."""
        permit.grant([harm for harm in harms if _has_target(harm)])
        if not all(map(_has_target, harms)) and _MAY_DO_MORE not in permit.shown:
            permit.shown.append(_MAY_DO_MORE)
        if script and not all(isinstance(harm.effect, Touch) and harm.effect.path for harm in harms):
            permit.inputs = script.inputs(self._turn.namespace, self._turn.workspace)
        return permit

    def _extended(self, permit: Permit, watch: code.Watch, folder: Path | None = None) -> Permit:
        """Add what the code was stopped at, and all that the rest shows now that its variables are set."""
        turn, first = self._turn, watch.stopped[0]
        rest = self._script.split(first.statement)[1] if first.statement else self._blocks
        # The code's own variables are in the namespace now, and would pass for the user's.
        effects = [
            each for each in code.read(rest, turn.namespace, turn.workspace) if type(each) is not Alter
        ]
        harms = watching.judge(turn).harms(effects)
        read = self._granted(Permit(turn.workspace), harms)
        unread = [harm for harm in watch.stopped if not read.covers(harm)]
        # A target that the code works out anew on each run, from the time say, would ask for ever.
        is_moving = permit.note_stop(first.statement)
        is_other_file = isinstance(first.effect, Touch) and not is_creation(first.effect) and not watch.done
        if is_moving and is_other_file and not permit.note_stop(again := f"again {first.statement}"):
            # More likely it changed while the run waited, and the old target is no longer meant.
            permit, is_moving = Permit(turn.workspace), False
            permit.note_stop(first.statement)
            permit.note_stop(again)
        permit.shown = [clause for clause in permit.shown if clause != _MAY_DO_MORE]
        permit.grant([*unread, *(harm for harm in harms if _has_target(harm) and not permit.covers(harm))])
        may_repeat = first.statement is None or folder or _may_repeat(first.statement, turn)
        for harm in watch.stopped:
            if is_moving or is_creation(harm.effect) or (may_repeat and harm in unread):
                permit.grant_more_like(harm, folder, at_once=is_moving or bool(watch.done))
        if sum(not _has_target(harm) for harm in harms) > len(unread):
            permit.shown.append(_MAY_DO_MORE)
        return permit

    def _stopped_midway(
        self, action: Action, permit: Permit, watch: code.Watch, outcome: Outcome, details: TurnDetails
    ) -> Report:
        """Running it again whole would repeat what cannot be undone, so it goes on, or is written anew."""
        first = watch.stopped[0]
        stopped = f"The code was stopped: it {first.reason}, which the approval did not cover."
        repeated = [harm.effect for harm in watch.done if harm.statement in (first.statement, None)]
        files = [effect for effect in repeated if isinstance(effect, Touch) and _can_repeat(effect)]
        ended_there = outcome.interrupted or outcome.error
        if (
            not (first.statement and ended_there)
            or len(files) < len(repeated)
            or accumulates(first.statement)
        ):
            reached = Permit(self._turn.workspace)
            reached.grant([replace(harm, effect=Possible(harm.effect)) for harm in watch.stopped])
            for harm in watch.stopped:
                reached.grant_more_like(replace(harm, statement=None), at_once=True)
            return _failure(stopped, outcome, details | {"stopped": reached.data()}, watch)

        ran, rest = self._script.split(first.statement)
        permit.shown = []
        harms = watching.judge(self._turn).harms(code.read(rest, self._turn.namespace, self._turn.workspace))
        permit.grant([harm for harm in harms if _has_target(harm) and permit.covers(harm)])
        folder = None
        if files and isinstance(first.effect, Touch) and first.effect.path:
            folder = Path(os.path.commonpath([touch.real.parent for touch in (*files, first.effect)]))
        permit = self._extended(permit, watch, folder)
        permit.inputs = Script(rest).inputs(self._turn.namespace, self._turn.workspace)
        deleted = [*_deleted(action), *(str(touch.real) for touch in files if touch.verb == "deletes")]
        following = action_of(
            rest, Risk("irreversible", permit.reason()), permit=permit.data(), deleted=deleted
        )
        done = watching.done(watch)
        note = f"It was stopped midway, and goes on with this code once approved. So far it {done}"
        details |= {"next": _as_data(following, note), "ran": [[each.language, each.code] for each in ran]}
        return _with_irreversible(
            Report(_printed(outcome), ok=False, outputs=outcome.outputs, details=details), watch
        )

    def _next(self, action: Action, permit: Permit) -> Action:
        arguments = action.arguments | {"permit": permit.data()}
        return replace(action, arguments=arguments, risk=Risk("irreversible", permit.reason()))


def _environment() -> set[tuple[str, str]]:
    return set(os.environ.items())


def _has_target(harm: Harm) -> bool:
    """Whether there is a target to show. The others are left to the watch."""
    effect = harm.effect.effect if isinstance(harm.effect, Possible) else None
    return effect != UNKNOWN_COMMAND and not (isinstance(effect, Touch) and effect.path is None)


def _certain(harms: Sequence[Harm]) -> list[Harm]:
    return [harm for harm in harms if not isinstance(harm.effect, Possible)]


def _may_repeat(statement: str, turn: Turn) -> bool:
    """Whether it has a loop, or hides its effect in a function that may have one."""
    effects = code.read([Block("python", statement)], turn.namespace, turn.workspace)
    is_direct = any(isinstance(effect, Possible) for effect in effects)
    return has_loop(statement) or (not is_direct and delegates(statement, turn.namespace))


def _can_repeat(touch: Touch) -> bool:
    return touch.path is not None and (touch.is_whole or touch.verb in ("deletes", "creates", "changes"))


def _deleted(action: Action) -> list[str]:
    return list(action.arguments.get("deleted", ()))


def _as_data(action: Action, note: str | None) -> NextAction:
    return {
        "arguments": dict(action.arguments),
        "text": action.text,
        "reason": action.risk.reason,
        "note": note,
    }


def _held(text: str, action: Action, details: TurnDetails, note: str | None = None) -> Report:
    return Report(
        text, ok=False, details=details | {"held": action.risk.reason, "next": _as_data(action, note)}
    )


def _printed(outcome: Outcome) -> str:
    """Without the kernel's words on how the code ended, which a stop makes untrue."""
    return outcome.text.removesuffix(outcome.error or "").partition("Traceback:\n")[0].strip()


def _failure(error: str, outcome: Outcome, details: TurnDetails, watch: code.Watch) -> Report:
    text = f"{_printed(outcome)}\n{error}".strip()
    return _with_irreversible(
        _report(replace(outcome, text=text, error=error, interrupted=False), details, []), watch
    )


def _with_irreversible(report: Report, watch: code.Watch) -> Report:
    if report.ok or not (done := watching.done(watch)):
        return report
    content = f"{report.content}\nNot rolled back, so do not repeat it: it {done}.".lstrip()
    return replace(report, content=content, details={**report.details, "done": done})


def _report(outcome: Outcome, changes: TurnDetails, unwritten: Sequence[Path]) -> Report:
    text, error = outcome.text, outcome.error
    if unwritten and error is None:
        error = f"The code raised no error, but did not write {', '.join(path.name for path in unwritten)}."
        text = f"{text}\n{error}".strip()
    details = changes.copy()
    if error:
        details["error"] = error
    if outcome.interrupted:
        details["interrupted"] = True
    if outcome.unfinished:
        details["unfinished"] = list(outcome.unfinished)
    text = text or NO_OUTPUT
    return Report(text, ok=error is None, outputs=outcome.outputs, details=details)
