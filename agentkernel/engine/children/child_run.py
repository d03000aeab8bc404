"""A child run: another driver's program, whose steps the parent takes one by one as its own."""

from collections.abc import Generator, Iterator, Mapping
from dataclasses import replace
from typing import Any

from agentkernel.core.step import USER, Step
from agentkernel.engine.children.journal import ChildJournal
from agentkernel.engine.children.steps import ChildSteps, as_childs, as_parents
from agentkernel.engine.details import details_of
from agentkernel.engine.run_context import RunContext


class ChildRun:
    """Each method that gives a step gives it as the parent is to store it.

    The parent's state then adds it to the child's `ChildSteps`, which `catch_up` passes on to the driver.
    """

    def __init__(self, parent: RunContext, journal: ChildJournal, tag: str) -> None:
        self.journal = journal
        self._parent = parent
        self._tag = tag
        self._steps: Iterator[Step] = iter(())

    def catch_up(self, steps: ChildSteps) -> "ChildRun":
        self.journal.catch_up(steps)
        return self

    def next_step(self) -> Step:
        """The child's next step.

        A model's unusable replies end the child. Any other failure, such as an outage, is the parent's
        too, so that `finish()` tries again.
        """
        self.journal.prepare()
        if (step := next(self._steps, None)) is None:
            step = next(steps := self.journal.loop.advance())
            self._steps = steps
        stored = self._as_parents(step)
        if step.status != "failed":
            return stored
        self._stop()
        if limit := self._parent.take_childs_overrun():
            return replace(self._parent.over_budget(limit), calls=step.calls)
        is_unusable = step.own_calls and step.own_calls[-1].reply is not None
        return stored if is_unusable else replace(step, details={}, before=None, changes=())

    def after(self) -> None:
        """Call once the step is stored and caught up with. If the child stops there, it can now tidy up."""
        last = self.journal.steps[-1]
        if last.status != "ready" or details_of(last).get("interrupted"):
            next(self._steps, None)

    def instruct(self, speaker: str, text: str, **details: Any) -> Step:
        """The step in which `speaker`, as the child's user, gives it its task or a later message."""
        self.journal.prepare()
        if self.journal.is_isolated:
            self.journal.take_snapshot()
        step = self._add_input("say" if self.journal.steps else "start", text, details)
        return replace(self._as_parents(step, spoken=True), agent=speaker)

    def pass_on(self, verb: str, text: str, details: Mapping[str, Any]) -> Step:
        """The step for the user's own `say`, `approve` or `deny`."""
        self.journal.prepare()
        if verb == "say" and self.journal.is_isolated:
            self.journal.world.admit(text)
            self.journal.take_snapshot()
        return self._as_parents(self._add_input(verb, text, details))

    def revise(self, step: Step, content: Any) -> Step:
        """The parent's `step`, which comes next, with other content. Its effect on the world stays."""
        journal = self.journal
        old = as_childs(step, self._tag, len(journal.steps))
        if old.agent == USER and old.index:
            old = replace(old, kind="human")
        journal.resume_from(old.after)
        new = self._as_parents(
            journal.loop.revise(old, content), spoken=step.details[self._tag].get("spoken")
        )
        return replace(new, agent=step.agent) if old.agent == USER else new

    def _add_input(self, verb: str, text: str, details: Mapping[str, Any]) -> Step:
        self._stop()
        return self.journal.loop.on_user_input(verb, text, details)

    def _stop(self) -> None:
        if isinstance(self._steps, Generator):
            self._steps.close()

    def _as_parents(self, step: Step, **details: Any) -> Step:
        step, of_world = self.journal.hand_over(step)
        return as_parents(step, self._tag, name=self.journal.name, **of_world, **details)
