"""The steps as a model reads them: the recent ones whole, earlier ones in a line, the rest counted."""

import math

from agentkernel.core.step import USER, Step
from agentkernel.core.text import counted, fit, one_line, tokens

MAX_WHOLE = 32
MAX_IN_A_LINE = 24
STRIDE = 8
"""Old steps leave this many at a time, so that requests in between share a prefix."""


class History:
    def __init__(self, notes: bool = True) -> None:
        self.without_notes = History(notes=False) if notes else self
        """The same without the notes on what actions changed, which differ when a cell is run again."""
        self._entries: list[str] = []
        self._fitted: dict[int, dict[int, tuple[str, int]]] = {}
        """By limit and then by position: an entry as it is sent, and its tokens."""
        self._earlier: tuple[tuple[int, int], str] = ((0, 0), "")

    def add(self, step: Step) -> None:
        has_notes = self.without_notes is not self
        if has_notes:
            self.without_notes.add(step)
        if "sent_back" in step.details and self._entries:
            self._entries.pop()  # a small model copies whatever code it has just seen
            self._fitted.clear()
        if text := _wording(step, step.details.get("note") if has_notes else None):
            self._entries.append(text)

    def render(self, limit: int) -> list[str]:
        """Paragraphs of `limit` tokens at most."""
        count = start = len(self._entries)
        if limit not in self._fitted and len(self._fitted) > 3:
            self._fitted.clear()
        fitted = self._fitted.setdefault(limit, {})
        room = limit - limit // 6
        for position in reversed(range(max(count - MAX_WHOLE, 0), count)):
            if position not in fitted:
                text = fit(self._entries[position], limit * 2 // 5)
                fitted[position] = text, tokens(text) + 2
            if (room := room - fitted[position][1]) < 0:
                break
            start = position
        if (aligned := math.ceil(start / STRIDE) * STRIDE) <= count - STRIDE // 2:
            start = aligned
        recent = [fitted[position][0] for position in range(start, count)]
        return [self._summary(start, limit // 6), *recent] if start and limit > 100 else recent

    def _summary(self, count: int, limit: int) -> str:
        if self._earlier[0] != (count, limit):
            lines: list[str] = []
            room = limit - 16
            for entry in reversed(self._entries[max(count - MAX_IN_A_LINE, 0) : count]):
                if (room := room - tokens(line := f"- {one_line(entry, 120)}")) < 0:
                    break
                lines.insert(0, line)
            title = f"[{counted(count, 'earlier step')}{', ending with these' if lines else ' left out'}]"
            self._earlier = (count, limit), "\n\n".join([title, *lines])
        return self._earlier[1]


def _wording(step: Step, note: str | None) -> str:
    if "waiting" in step.details:
        return ""
    if step.agent == USER:
        return f"The user: {step.content}"
    if step.kind == "answer":
        rejected = (
            f"\nThe user's check rejected it: {step.details['rejected']}"
            if "rejected" in step.details
            else ""
        )
        return f"The answer given: {step.content}{rejected}"
    if step.details.get("question"):
        return f"The user was asked: {step.content}"
    if step.kind == "execute":
        title = "Output" if step.ok else "Error"
    else:
        title = step.agent if step.ok else f"{step.agent} failed"
    return "\n".join(filter(None, [f"{title}:", step.content, note]))
