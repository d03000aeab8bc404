"""Simulated time: a moment is a number of minutes since the midnight that began day 1."""

import re

from agentkernel.core.errors import UsageError

DAY = 24 * 60

_WRITTEN = re.compile(r"(?:day\s*([1-9]\d{0,3}),?\s+)?([01]?\d|2[0-3]):([0-5]\d)", re.IGNORECASE)


def moment(written: object, field: str) -> int:
    found = _WRITTEN.fullmatch(written.strip()) if isinstance(written, str) else None
    if not found:
        raise UsageError(f'{field} is a time such as "11:30" or "day 2 09:00", not {written!r}.')
    return on(int(found[1] or 1), int(found[2]) * 60 + int(found[3]))


def on(day: int, minute: int) -> int:
    return (day - 1) * DAY + minute


def day_of(moment: int) -> int:
    return moment // DAY + 1


def in_words(moment: int) -> str:
    return f"day {day_of(moment)} {moment % DAY // 60:02}:{moment % 60:02}"
