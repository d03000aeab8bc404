"""A circuit breaker: what keeps failing is left alone for a while."""

from dataclasses import dataclass, field


@dataclass
class Breaker:
    """Time is whatever the caller counts, such as rounds, so that steps can rebuild the state."""

    failures: int
    """How many in a row open the circuit."""
    pause: int
    """How long it stays open. One more failure after that opens it again."""
    _streaks: dict[str, tuple[int, int]] = field(default_factory=dict)

    def note(self, name: str, *, failed: bool, now: int) -> None:
        self._streaks[name] = (self._streaks.get(name, (0, 0))[0] + 1 if failed else 0, now)

    def open(self, now: int) -> list[str]:
        """The names that are not to be called."""
        return [
            name
            for name, (streak, last) in self._streaks.items()
            if streak >= self.failures and now - last < self.pause
        ]
