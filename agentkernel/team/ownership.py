"""Telling the user's variables from those that teams made, which a team may overwrite."""

from weakref import WeakKeyDictionary

from agentkernel.core.journal import Journal
from agentkernel.core.step import USER, Step
from agentkernel.core.store import Store

# Shared by the runs in a process: each cell's team tends to call its result `result`.
_made: WeakKeyDictionary[Store, set[tuple[str, str | None]]] = WeakKeyDictionary()


class Ownership:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._values = _made.setdefault(journal.store, set())
        self.made: set[str] = set()
        self.touched: set[str] = set()
        """`made` is by this run, and `touched` is changed by it since the user last spoke."""

    def add(self, step: Step) -> None:
        self.made.update(step.data.get("made", ()))
        if step.agent == USER and "inputs" in step.data:
            self.touched.clear()
        for change in step.changes if step.before else ():
            self.touched.add(change.name)
            if change.what == "variable" and (
                change.old is None or (change.name, change.old) in self._values
            ):
                self._values.add((change.name, change.new))

    def is_teams(self, name: str, named_by_task: bool) -> bool:
        """A value that the user has edited since, or that the task is about, is the user's."""
        if entry := self._journal.snapshot.get("variable", {}).get(name):
            return (name, entry.digest) in self._values and (name in self.made or not named_by_task)
        return name in self.made
