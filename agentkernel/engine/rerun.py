"""Whether an earlier run saw the same notebook, leaving aside what running it again has left behind.

A request's key covers all of it but the cells, the error, the variables, and the notes on what each action
changed. Those are compared here.

These differences are left aside:
- variables that the cell's own runs made or changed, if nobody has changed them since;
- execution counts, cell numbers, and what cells write to stderr;
- the cells below, unless the task points to them by a number or by a word such as "cell";
- the output of a cell that uses a clock, chance or an installer, unless a reply quotes a number that has
  gone from it, or it is the nearest cell and the run ran no code;
- cells that a restart took from the kernel's history, unless they were among the nearest three;
- the variables of the cells below, when the notebook is being run again from the top.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from agentkernel.core.journal import Journal
from agentkernel.core.step import USER, Step
from agentkernel.core.store.snapshots import digest_of
from agentkernel.engine.details import details_of
from agentkernel.engine.notebook_state import EXCHANGE, NUMBER, NotebookState, Variable
from agentkernel.models.parsing import code_blocks
from agentkernel.replay.reuse import EarlierRun, Reuse, earlier_runs
from agentkernel.world.kernel import reruns
from agentkernel.world.kernel.bindings import bindings
from agentkernel.world.kernel.values import mentions

_NEAREST = 3


class Lineage:
    """The values that a cell's runs gave to variables, each with the values that it replaced."""

    def __init__(self, steps: Iterable[Step]) -> None:
        self._replaced: dict[tuple[str, str | None], set[str | None]] = defaultdict(set)
        for step in steps:
            for change in step.changes if step.before else ():
                if change.what == "variable":
                    self._replaced[change.name, change.new].add(change.old)

    def leads(self, name: str, old: Variable | None, new: Variable | None) -> bool:
        """Whether those runs alone turned `old` into `new`. `None` is no such variable."""
        seen: set[str | None] = set()
        values = {new.value if new else None}
        while values := {was for value in values for was in self._replaced.get((name, value), ())} - seen:
            seen |= values
        return (old.value if old else None) in seen


@dataclass(frozen=True)
class VariableUsage:
    """What a run had to do with variables."""

    said: str
    """By the user."""
    code: str
    read: set[str]
    replaced: set[str]

    @classmethod
    def of(cls, steps: Sequence[Step]) -> "VariableUsage":
        blocks = [block for step in steps if step.kind == "code" for block in code_blocks(step.content)]
        found = [bindings([block]) for block in blocks]  # one at a time, since some do not parse
        read: set[str] = set()
        replaced: set[str] = set()
        for each in found:
            read |= each.read - replaced
            replaced |= each.replaced - read
        said = "\n".join(step.content for step in steps if step.agent == USER)
        return cls(said, "\n".join(block.code for block in blocks), read, replaced)


class Rerun:
    """Compares the notebook as it is at one moment of a run with what earlier runs saw."""

    def __init__(
        self, journal: Journal, now: NotebookState, reuse: Reuse, numbers_shown: Callable[[], set[str]]
    ) -> None:
        self._numbers_shown = numbers_shown
        self._journal = journal
        self._now = now
        self._reuse = reuse
        self._lineage: Lineage | None = None
        self._verdicts: dict[tuple[str, int], bool] = {}

    def matches(self, earlier: EarlierRun, steps: Sequence[Step]) -> bool:
        """Whether the step that `earlier` took after its counterparts of `steps` saw what this one would."""
        counterparts = earlier.timeline.steps
        step = counterparts[len(steps)]
        seen_at = next(
            (s for s in reversed(earlier.steps[: step.index + 1]) if "notebook_state" in s.details), None
        )
        if seen_at is None or not all(map(self._same_note, counterparts, steps)):
            return False
        then = NotebookState.from_data(details_of(seen_at)["notebook_state"])
        if (key := (earlier.id, seen_at.index)) not in self._verdicts:
            self._verdicts[key] = (
                self._same_cells(then)
                and self._same_notebook(then, usage := VariableUsage.of(earlier.steps))
                and not self._rests_on_volatile_output(then, earlier.steps, usage)
            )
        # Numbers that no output showed may come from a value that the cell has changed since.
        is_doubtful = bool(step.details.keys() & {"unsupported", "unprinted"}) and any(
            not _is_same(old, self._now.variables.get(name), False) for name, old in then.variables.items()
        )
        return self._verdicts[key] and not is_doubtful

    def _same_cells(self, then: NotebookState) -> bool:
        now = self._now
        if then.subject != now.subject or then.cells[-_NEAREST:] != now.cells[-_NEAREST:]:
            return False
        # After a restart, the slips of the first pass are gone from the history.
        kept = [mark for mark in then.cells if mark in now.cells or mark.startswith(EXCHANGE)]
        return (kept if then.is_history else then.cells) == now.cells

    def _rests_on_volatile_output(
        self, then: NotebookState, steps: Sequence[Step], usage: VariableUsage
    ) -> bool:
        """Whether the replies drew on an output that differs each time, such as a sample or a timing."""
        if then.volatile == self._now.volatile:
            return False
        if not usage.code and then.volatile[0] != self._now.volatile[0]:
            return True
        calls = [call for step in steps for call in step.calls]
        quoted = {number for call in calls for number in NUMBER.findall(call.reply or "") if len(number) > 1}
        told = NUMBER.findall(str(calls[0].messages[-1]["content"])) if calls else ()
        own = NUMBER.findall("\n".join(step.content for step in steps if step.kind in ("task", "execute")))
        return not quoted.intersection(told).difference(own) <= self._numbers_shown()

    def _same_notebook(self, then: NotebookState, usage: VariableUsage) -> bool:
        now = self._now
        before, since = (then.bookmark and reruns.split(reruns.history(), then.bookmark)) or ((), ())
        second = reruns.second_pass(before, since) if now.bookmark else None
        if second and not second.skipped.isdisjoint(then.variables):
            second = None  # it did not start from the top
        # A Python cell may go on to assign variables after the run that it starts.
        from_this_cell = reruns.assigned(since) if since and {*since} == {before[-1]} else set()

        def is_from_below(name: str) -> bool:
            # The user may have named a variable that did not exist yet, or else a column of that name.
            is_awaited = mentions(usage.said, name) and not mentions(usage.code, name)
            return second is not None and name not in second.assigned and not is_awaited

        for name in then.variables.keys() | now.variables.keys():
            old, new = then.variables.get(name), now.variables.get(name)
            if _is_same(old, new, is_used=name in usage.read or mentions(usage.said, name)):
                continue
            if old is None and (name in from_this_cell or is_from_below(name)):
                continue
            if not self._is_own_change(name, old, new, usage):
                return False
        return True

    def _is_own_change(
        self, name: str, old: Variable | None, new: Variable | None, usage: VariableUsage
    ) -> bool:
        if self._lineage is None:
            self._lineage = Lineage(self._own_steps())
        if self._lineage.leads(name, old, new):
            return True
        # The other way round: the earlier run saw a leftover that a restart has cleared, and did without it.
        did_without = name in usage.replaced or (new is None and name not in usage.read)
        return did_without and self._lineage.leads(name, new, old)

    def _own_steps(self) -> list[Step]:
        """A fork starts with whatever was left by the earlier runs of its parent's cell."""
        store, record = self._journal.store, self._journal.record
        roots = store.records("id = ?", record.family) if record.family else []
        runs = [*self._reuse.earlier, *(run for root in roots for run in earlier_runs(store, root))]
        return [*self._journal.steps, *(step for run in runs for step in run.steps)]

    def _same_note(self, then: Step, now: Step) -> bool:
        """A note lists changes, so a table or a file that was already there is missing from it."""
        notes = [details_of(step).get("note", "") for step in (then, now)]
        if notes[0] == notes[1]:
            return True
        old, new = ({(c.what, c.name): c.change for c in step.changes} for step in (then, now))
        snapshots = [self._journal.store.snapshots.load(step.after) for step in (then, now)]

        def ends_alike(what: str, name: str) -> bool:
            if what == "file" and (what, name) in old and (what, name) in new:
                return (old[what, name] == "deleted") == (new[what, name] == "deleted")
            was, current = (digest_of(snapshot.get(what, {}).get(name)) for snapshot in snapshots)
            return was == current or (what != "file" and not any(mentions(note, name) for note in notes))

        return old != new and all(ends_alike(*item) for item in old.keys() | new.keys())


def _is_same(old: Variable | None, new: Variable | None, is_used: bool) -> bool:
    """A variable that the run depends on counts whole, and any other as far as it is shown."""
    if old and new and old.exact and new.exact and (is_used or old.value == new.value):
        return old.value == new.value
    return _shown(old) == _shown(new)


def _shown(variable: Variable | None) -> str:
    return variable.shown if variable else ""
