"""Seeded office work of any amount. Later tasks build on the files that earlier ones produce.

The first n tasks of a seed are the same whatever the count, so a heavier load contains a lighter one.
"""

import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from agentkernel.core.checks import whole
from agentkernel.workplace.company import office
from agentkernel.workplace.day.tasks import MAX_TASKS, WorkTask

FOLDER = "Shared/Workday"
RATES = f"{FOLDER}/Rates.docx"
REGIONS = ("North", "South", "East", "West")

_A_DAY = 46
_WITHIN_REACH = 8
"""A task builds on one of the latest workbooks."""
_PRODUCTS = ("Ledgerlite", "Payroll", "Invoicing", "Analytics", "Archive", "Support")
_PLANS = ("Basic", "Team", "Enterprise")
_STAFF = ("Yuki", "Tomas", "Zara", "Felix", "Ines", "Kofi")
_OPENING = ("totals", "totals", "invoice", "hours", "merge", "deck")
_MIX = ("totals",) * 3 + ("invoice", "hours", "merge", "deck") * 2


def work_tasks(count: int = 12, seed: int = 0, *, short: bool = False) -> list[WorkTask]:
    """Generate `count` tasks. `short` ones take a line or two of pandas each, for a small model."""
    count, seed = whole("count", count, 1, MAX_TASKS), whole("seed", seed, 0, 2**63 - 1)
    maker = _Maker(random.Random(seed))
    return [maker.short(number) if short else maker.long(number) for number in range(count)]


@dataclass
class _Maker:
    chance: random.Random
    books: dict[str, dict[str, int]] = field(default_factory=dict)
    """By task, the total for each region that its workbook should hold."""
    rates: dict[str, int] = field(default_factory=dict)

    def long(self, number: int) -> WorkTask:
        kind = _OPENING[number] if number < len(_OPENING) else self.chance.choice(_MIX)
        makers = {
            "totals": self._totals,
            "merge": self._merge,
            "invoice": self._invoice,
            "deck": self._deck,
            "hours": self._hours,
        }
        return self._task(number, makers[kind])

    def short(self, number: int) -> WorkTask:
        return self._task(number, self._short_scaled if number % 3 == 2 else self._short_totals)

    def _task(self, number: int, make: Callable[[str, str], dict[str, Any]]) -> WorkTask:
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
            **make(name, secret),
        )

    def _totals(self, name: str, secret: str) -> dict[str, Any]:
        product, source = self.chance.choice(_PRODUCTS), f"{FOLDER}/Sources/{name}-orders.xlsx"
        own, others = self._orders(name), [(region, self._amount()) for region in REGIONS]
        rows = [(secret, *row) for row in own] + [("walk-in", *row) for row in others]
        self.chance.shuffle(rows)
        return self._workbook(name) | {
            "title": f"Total the {product} orders by region",
            "prompt": f"Total the orders in {name}-orders.xlsx by region, counting only the account "
            f"{secret}. Save {name}-totals.xlsx with only the columns region and amount.",
            "files": {source: office.xlsx([("account", "region", "amount"), *rows])},
            "inputs": [source],
        }

    def _merge(self, name: str, secret: str) -> dict[str, Any]:
        needs = self._earlier(self.chance.choice([2, 2, 3]))
        self.books[name] = dict(sum((Counter(self.books[need]) for need in needs), Counter()))
        return self._workbook(name) | {
            "title": f"Combine the totals of {' and '.join(needs)}",
            "prompt": f"Add up the amounts in {_workbooks(needs)} for each region. Save {name}-totals.xlsx "
            f"with only the columns region and amount. The work is charged to {secret}.",
            "needs": needs,
        }

    def _invoice(self, name: str, secret: str) -> dict[str, Any]:
        files = {} if self.rates else {RATES: self._rates()}
        [need], plan = self._earlier(1), self.chance.choice(_PLANS)
        subtotal = sum(self.books[need].values())
        return {
            "title": f"Write the invoice for {need}",
            "prompt": f"Write the invoice {name}-invoice.docx from {need}-totals.xlsx. It has three lines: "
            f"'Reference: {secret}', 'Subtotal:' with the sum of the amounts, and 'Fee:' with the {plan} "
            f"plan's percentage of that. The percentages are on the drive, in {RATES}.",
            "needs": [need],
            "files": files,
            "output": f"{FOLDER}/Results/{name}-invoice.docx",
            "expect": {"Reference": secret, "Subtotal": subtotal, "Fee": subtotal * self.rates[plan] / 100},
        }

    def _deck(self, name: str, secret: str) -> dict[str, Any]:
        needs = self._earlier(2)
        return {
            "title": f"Make slides on {' and '.join(needs)}",
            "prompt": f"Make the slides {name}-review.pptx from {_workbooks(needs)}. Give each workbook a "
            f"line with its id, such as {needs[0]}, and its highest amount. "
            f"End with the line 'Board paper: {secret}'.",
            "needs": needs,
            "output": f"{FOLDER}/Results/{name}-review.pptx",
            "expect": {need: max(self.books[need].values()) for need in needs} | {"Board paper": secret},
        }

    def _hours(self, name: str, secret: str) -> dict[str, Any]:
        source, people = f"{FOLDER}/Sources/{name}-timesheet.xlsx", self.chance.sample(_STAFF, 3)
        rows = [(person, week, self.chance.randrange(41, 50)) for person in people for week in (1, 2)]
        rows += [(person, 3, self.chance.randrange(30, 40)) for person in people]
        extra = {person: sum(max(row[2] - 40, 0) for row in rows if row[0] == person) for person in people}
        return {
            "title": f"Report the overtime of {', '.join(people)}",
            "prompt": f"Write the memo {name}-overtime.docx from {name}-timesheet.xlsx. Give each person a "
            f"line with their name and their overtime: the hours above 40 in each week, added up. "
            f"End with the line 'Case: {secret}'.",
            "files": {source: office.xlsx([("person", "week", "hours"), *rows])},
            "inputs": [source],
            "output": f"{FOLDER}/Results/{name}-overtime.docx",
            "expect": extra | {"Case": secret},
        }

    def _short_totals(self, name: str, secret: str) -> dict[str, Any]:
        source, rows = f"{FOLDER}/Sources/{name}-orders.xlsx", self._orders(name)
        return self._workbook(name) | {
            "title": "Total orders",
            "prompt": f"Sum amount by region in orders, and save the result to {name}-totals.xlsx.",
            "files": {source: office.xlsx([("account", "region", "amount"), *((secret, *r) for r in rows)])},
            "tables": {"orders": source},
        }

    def _short_scaled(self, name: str, secret: str) -> dict[str, Any]:
        [need], factor = self._earlier(1), self.chance.randrange(2, 10)
        return {
            "title": f"Scale {need}",
            "prompt": f"Multiply amount by {factor} in totals, and save the table to {name}-scaled.xlsx. "
            f"It is for the account {secret}.",
            "needs": [need],
            "tables": {"totals": f"{FOLDER}/Results/{need}-totals.xlsx"},
            "output": f"{FOLDER}/Results/{name}-scaled.xlsx",
            "expect": {region: total * factor for region, total in self.books[need].items()},
        }

    def _orders(self, name: str) -> list[tuple[str, int]]:
        """Two or more for each region, so that a copy of the source does not pass for the totals."""
        rows = [(region, self._amount()) for region in REGIONS for _ in range(self.chance.randrange(2, 5))]
        self.books[name] = {region: sum(row[1] for row in rows if row[0] == region) for region in REGIONS}
        return rows

    def _workbook(self, name: str) -> dict[str, Any]:
        return {"output": f"{FOLDER}/Results/{name}-totals.xlsx", "expect": self.books[name]}

    def _earlier(self, count: int) -> list[str]:
        latest = list(self.books)[-_WITHIN_REACH:]
        return sorted(self.chance.sample(latest, min(count, len(latest))))

    def _amount(self) -> int:
        return self.chance.randrange(20, 900)

    def _rates(self) -> bytes:
        self.rates = dict(zip(_PLANS, self.chance.sample(range(3, 20), len(_PLANS)), strict=True))
        return office.docx("Service fees", [f"{plan} plan: {rate}%" for plan, rate in self.rates.items()])


def _workbooks(tasks: list[str]) -> str:
    return " and ".join(f"{name}-totals.xlsx" for name in tasks)
