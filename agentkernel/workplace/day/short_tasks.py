"""Tasks of a line or two of pandas, for a small model. Every third works on an earlier one's file."""

import random
from dataclasses import dataclass, field
from typing import Any

from agentkernel.workplace.company import office
from agentkernel.workplace.day.tasks import WorkTask

FOLDER = "Shared/Workday"
REGIONS = ("North", "South", "East", "West")

_A_DAY = 46
_WITHIN_REACH = 8
"""A task builds on one of the latest workbooks."""


def short_tasks(count: int, seed: int) -> list[WorkTask]:
    return list(map(_Maker(random.Random(seed)).task, range(count)))


@dataclass
class _Maker:
    chance: random.Random
    books: dict[str, dict[str, int]] = field(default_factory=dict)
    """By task, the total for each region that its workbook should hold."""

    def task(self, number: int) -> WorkTask:
        chance, name, day = self.chance, f"T{number + 1:03}", number // _A_DAY + 1
        letters = "".join(chance.choices("BCDFGHJKLMNPQRSTVWXZ", k=2))
        secret = f"{letters}-{chance.randrange(10, 100)}{number:03}"
        hour = chance.randrange(10, 15) if number >= 3 and chance.random() < 0.3 else 9
        due = chance.choice([(day, min(hour + 3, 17)), (day, 17), (day + 1, 12), (day + 1, 17)])
        return WorkTask(
            name,
            priority=chance.choice([1, 2, 3] if hour > 9 else [2, 3, 3, 4, 5]),
            arrives=f"day {day} {hour}:00" if (day, hour) != (1, 9) else None,
            due=f"day {due[0]} {due[1]}:00",
            private=[secret],
            **(self._scaled if number % 3 == 2 else self._totals)(name, secret),
        )

    def _totals(self, name: str, secret: str) -> dict[str, Any]:
        chance, source = self.chance, f"{FOLDER}/Sources/{name}-orders.xlsx"
        # Two or more for each region, so that a copy of the source does not pass for the totals.
        rows = [
            (region, chance.randrange(20, 900)) for region in REGIONS for _ in range(chance.randrange(2, 5))
        ]
        self.books[name] = {region: sum(row[1] for row in rows if row[0] == region) for region in REGIONS}
        return {
            "title": "Total orders",
            "prompt": f"Sum amount by region in orders, and save the result to {name}-totals.xlsx.",
            "files": {source: office.xlsx([("account", "region", "amount"), *((secret, *r) for r in rows)])},
            "tables": {"orders": source},
            "output": f"{FOLDER}/Results/{name}-totals.xlsx",
            "expect": self.books[name],
        }

    def _scaled(self, name: str, secret: str) -> dict[str, Any]:
        [need] = self.chance.sample(list(self.books)[-_WITHIN_REACH:], 1)
        factor = self.chance.randrange(2, 10)
        return {
            "title": f"Scale {need}",
            "prompt": f"Multiply amount by {factor} in totals, and save the table to {name}-scaled.xlsx. "
            f"It is for the account {secret}.",
            "needs": [need],
            "tables": {"totals": f"{FOLDER}/Results/{need}-totals.xlsx"},
            "output": f"{FOLDER}/Results/{name}-scaled.xlsx",
            "expect": {region: total * factor for region, total in self.books[need].items()},
        }
