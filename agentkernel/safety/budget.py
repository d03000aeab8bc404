"""Limits on what a run may spend."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from agentkernel.core.checks import whole
from agentkernel.core.errors import Error, UsageError
from agentkernel.core.step import Call


class OverBudget(Error):
    pass


@dataclass(frozen=True)
class Spent:
    tokens: int = 0
    dollars: float = 0.0
    seconds: float = 0.0
    unpriced: str | None = None
    """A model whose price is unknown."""

    def plus(self, calls: Iterable[Call], seconds: float) -> "Spent":
        tokens, dollars, unpriced = self.tokens, self.dollars, self.unpriced
        for call in calls:
            tokens += (call.tokens_in or 0) + (call.tokens_out or 0)
            dollars += call.cost or 0.0
            unpriced = call.model if call.cost is None else unpriced
        return Spent(tokens, dollars, self.seconds + seconds, unpriced)


@dataclass(frozen=True)
class Budget:
    """Checked before each model call and each action. `seconds` counts work, not waiting for a person."""

    tokens: float | None = None
    dollars: float | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit is not None and (type(limit) not in (int, float) or not limit >= 0):
                raise UsageError(f"A budget's {name} must be a number, 0 or more, not {limit!r}.")

    @classmethod
    def of(cls, budget: "Budget | None", argument: str = "budget") -> "Budget":
        if not isinstance(budget, Budget | None):
            raise UsageError(f"{argument} takes an ak.Budget, such as ak.Budget(tokens=50_000).")
        return budget or cls()

    def amounts(self) -> list[str]:
        """Each limit in words, such as "50,000 tokens"."""
        return [in_words(amount, unit) for unit, amount in vars(self).items() if amount is not None]

    def check(self, spent: Spent, next_tokens: int = 0) -> None:
        if self.tokens is not None and next_tokens and spent.tokens + next_tokens > self.tokens:
            raise OverBudget(f"the next call would pass the budget of {in_words(self.tokens, 'tokens')}")
        if self.seconds is not None and spent.seconds >= self.seconds:
            raise OverBudget(f"the budget of {self.seconds:g} seconds is spent")
        if self.dollars is None or math.isinf(self.dollars) or not next_tokens:
            return
        if spent.unpriced:
            raise OverBudget(
                f"a budget in dollars cannot be kept, as the price of {spent.unpriced} is unknown"
            )
        if spent.dollars >= self.dollars:
            raise OverBudget(f"the budget of {self.dollars:g} dollars is spent")

    def extended(self, more: "Budget", spent: Spent) -> "Budget":
        """`more` on top of each limit, or on top of what is spent if that is greater."""
        return Budget(
            **{
                name: limit if extra is None else max(limit or 0, getattr(spent, name)) + extra
                for (name, limit), extra in zip(vars(self).items(), vars(more).values(), strict=True)
            }
        )


def in_words(amount: float, unit: str) -> str:
    digits = 6 if round(amount, 0) < 1e6 else 12  # with too few, a million is written 1e+06
    return f"{amount:,.{digits}g} {unit}"


def checked_extension(rounds: object, budget: Budget | None, example: int) -> tuple[int | None, Budget]:
    """The arguments of `run.extend`. `example` is a number of rounds that suits the driver."""
    if rounds is None and budget is None:
        raise UsageError(
            f"Say what to add: extend(rounds={example}), or extend(budget=ak.Budget(tokens=50_000))."
        )
    return None if rounds is None else whole("rounds", rounds, 1), Budget.of(budget)
