"""Sample data for the catalogue's tasks. The people and firms are fictional."""

import csv
import io
from collections.abc import Collection, Iterable, Sequence
from datetime import date, timedelta
from itertools import count, islice
from random import Random
from typing import Any

from agentkernel.workplace.company.initial_data import OPENING

TODAY = OPENING.date()

_GIVEN = "Alba Corin Dessa Emeka Farah Gideon Halle Ivo Juno Kenji Liora Mateo Nell Osric Petra Rafi"
_FAMILY = "Ambleby Birchall Cresswick Dovecote Elmhirst Foxglove Greyling Hollowell Inchbald Juniperry"
_FIRMS = (
    "Alderwick Brambleton Cobblemere Dunlinway Eastmarch Fennimore Gorsefield Hazelmoor Ivybank Larchgate"
)


def people(chance: Random, number: int) -> list[str]:
    """Up to 10 full names, of which no two share a part."""
    parts = (chance.sample(names.split(), number) for names in (_GIVEN, _FAMILY))
    return list(map(" ".join, zip(*parts, strict=True)))


def firms(chance: Random, number: int) -> list[str]:
    """Up to 10 names of one word."""
    return chance.sample(_FIRMS.split(), number)


def shuffled(chance: Random, items: Iterable[Any]) -> list[Any]:
    return chance.sample(listed := list(items), len(listed))


def money(chance: Random, least: int, most: int) -> float:
    return chance.randint(least * 100, most * 100) / 100


def day(offset: int) -> date:
    """Return a date by its offset from today, which is a Monday."""
    return TODAY + timedelta(days=offset)


def working_day(start: date, number: int, holidays: Collection[date] = ()) -> date:
    """The working day that lies `number` of them after `start`, or before it if negative."""
    days = (start + timedelta(days=n if number > 0 else -n) for n in count(1))
    return next(islice((d for d in days if d.weekday() < 5 and d not in holidays), abs(number) - 1, None))


def as_csv(rows: Iterable[Sequence[Any]]) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue()


def as_markdown(rows: Sequence[Sequence[Any]]) -> str:
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
