"""The steps as a model reads them: the recent ones whole, earlier ones in a line, the rest counted."""

from dataclasses import dataclass, field

from agentkernel.core.step import USER, Step
from agentkernel.core.text import counted, fit, one_line, tokens

MOST_WHOLE = 32
MOST_IN_A_LINE = 24
STRIDE = 8
"""Old steps leave this many at a time, so that requests in between share a prefix."""


@dataclass
class _Entry:
    text: str
    _fitted: dict[int, tuple[str, int]] = field(default_factory=dict)

    def fitted(self, limit: int) -> tuple[str, int]:
        if limit not in self._fitted:
            text = fit(self.text, limit)
            self._fitted = dict(list(self._fitted.items())[-3:]) | {limit: (text, tokens(text) + 2)}
        return self._fitted[limit]


class History:
    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._earlier: tuple[tuple[int, int], str] = ((0, 0), "")

    def add(self, step: Step) -> None:
        if "sent_back" in step.data and self._entries:
            self._entries.pop()  # a small model copies whatever code it has just seen
        if text := _wording(step):
            self._entries.append(_Entry(text))

    def render(self, limit: int) -> list[str]:
        """Paragraphs of `limit` tokens at most."""
        entries, each = self._entries, limit * 2 // 5
        room = limit - limit // 6
        start = len(entries)
        while (
            start
            and len(entries) - start < MOST_WHOLE
            and (room := room - entries[start - 1].fitted(each)[1]) >= 0
        ):
            start -= 1
        if (aligned := -(-start // STRIDE) * STRIDE) <= len(entries) - STRIDE // 2:
            start = aligned
        recent = [entry.fitted(each)[0] for entry in entries[start:]]
        return [self._summary(start, limit // 6), *recent] if start and limit > 100 else recent

    def _summary(self, count: int, limit: int) -> str:
        if self._earlier[0] != (count, limit):
            lines: list[str] = []
            room = limit - 16
            for entry in reversed(self._entries[max(count - MOST_IN_A_LINE, 0) : count]):
                if (room := room - tokens(line := f"- {one_line(entry.text, 120)}")) < 0:
                    break
                lines.insert(0, line)
            title = f"[{counted(count, 'earlier step')}{', ending with these' if lines else ' left out'}]"
            self._earlier = (count, limit), "\n\n".join([title, *lines])
        return self._earlier[1]


def _wording(step: Step) -> str:
    if "waiting" in step.data:
        return ""
    if step.agent == USER:
        return f"The user: {step.content}"
    if step.kind == "answer":
        rejected = (
            f"\nThe user's check rejected it: {step.data['rejected']}" if "rejected" in step.data else ""
        )
        return f"The answer given: {step.content}{rejected}"
    if step.data.get("question"):
        return f"The user was asked: {step.content}"
    if step.kind == "execute":
        title = "Output" if step.ok else "Error"
    else:
        title = step.agent if step.ok else f"{step.agent} failed"
    return "\n".join(filter(None, [f"{title}:", step.content, step.data.get("note")]))
