"""Long-term memory during a run: the user's as it was at step 0, and what the steps have added since."""

from collections.abc import Sequence

from agentkernel.memory import Memory, Record, experience
from agentkernel.memory.store import scratch

_FACTS = 3
_CANDIDATES = 5


class Recall:
    """Searches long-term memory. An employee finds their own records and unowned ones, not a colleague's."""

    def __init__(self, given: Memory | None, started: float, records: Sequence[Record]) -> None:
        self._own = given.copy(as_of=started) if given else scratch()
        self._records = records
        self._taken = 0

    def latest(self, owner: str, kind: str) -> str:
        return next((record.text for record in self._memory.records(kind=kind, owner=owner, limit=1)), "")

    def facts(self, owner: str, about: str) -> list[str]:
        """The facts that are most relevant to `about`."""
        return [record.text for record in self._search(owner, about, "fact", _FACTS)]

    def experiences(self, owner: str, task: str) -> list[Record]:
        # Comparing shapes is slow, so a search first narrows the field.
        found = self._search(owner, task, "experience", _CANDIDATES)
        return experience.similar(scratch(found), task) if found else []

    def _search(self, owner: str, query: str, kind: str, limit: int) -> list[Record]:
        memory = self._memory
        return [r for whose in (owner, "") for r in memory.search(query, kind=kind, owner=whose, limit=limit)]

    @property
    def _memory(self) -> Memory:
        for record in self._records[self._taken :]:
            self._own.add(record)
        self._taken = len(self._records)
        return self._own
