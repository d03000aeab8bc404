"""Telling the user's variables from those that teams made, which a team may overwrite."""

from weakref import WeakKeyDictionary

from agentkernel.core.journal import Journal
from agentkernel.core.step import USER, Step
from agentkernel.engine.details import details_of
from agentkernel.world.kernel.notebook import current_shell
from agentkernel.world.kernel.values import mentions

# A name and a digest for each value that a team made, with the tasks whose result it counts as.
# Shared by the runs in a process: each cell's team tends to call its result `result`.
_made: WeakKeyDictionary[object, dict[tuple[str, str | None], set[str]]] = WeakKeyDictionary()


class Ownership:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._values = _made.setdefault(_keeper(journal), {})
        self.made: set[str] = set()
        self.touched: set[str] = set()
        """`made` is by this run, and `touched` is changed by it since the user last spoke."""

    def add(self, step: Step) -> None:
        self.made.update(details_of(step).get("made", ()))
        if step.agent == USER and "inputs" in step.details:
            self.touched.clear()
        own = {self._journal.record.task}
        for change in step.changes if step.before else ():
            self.touched.add(change.name)
            tasks = own if change.old is None else self._values.get((change.name, change.old))
            if change.what == "variable" and tasks is not None:
                # A task that does not name the variable only borrowed the name, so the claim to it stands.
                heirs = tasks & own if mentions(self._journal.record.task, change.name) else tasks
                self._values.setdefault((change.name, change.new), set()).update(heirs)

    def is_teams(self, name: str, named_by_task: bool) -> bool:
        """A value that the user has edited since, or that the task is about, is the user's."""
        if entry := self._journal.snapshot.get("variable", {}).get(name):
            is_subject = named_by_task and name not in self.made and not self.is_result(name)
            return (name, entry.digest) in self._values and not is_subject
        return name in self.made

    def is_result(self, name: str) -> bool:
        """Whether a run of this very task made the value, so that the task cannot have been about it."""
        entry = self._journal.snapshot.get("variable", {}).get(name)
        if entry is None or entry.problem:
            return False
        return self._journal.record.task in self._values.get((name, entry.digest), ())


def _keeper(journal: Journal) -> object:
    """A notebook's variables stay when it moves to another folder, and so to another store."""
    shell = current_shell()
    is_notebooks = shell is not None and (journal.home is None or journal.home is shell.user_ns)
    return shell if is_notebooks else journal.store
