"""One budget over model calls that belong to no single run."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from agentkernel.core.step import Call
from agentkernel.models.base import Model, prompt_tokens
from agentkernel.models.caller import Caller
from agentkernel.models.query import Query
from agentkernel.safety.budget import Budget, OverBudget, Spent

T = TypeVar("T")


class Meter:
    """Counts calls, tokens, dollars and seconds from when it is made."""

    def __init__(self, budget: Budget | None = None) -> None:
        self.calls = 0
        self.caller = Caller(before=lambda request: self._budget.check(self.spent, prompt_tokens(request)))
        self._budget = Budget.of(budget)
        self._spent = Spent()
        self._started = time.monotonic()

    @property
    def spent(self) -> Spent:
        return self._spent.plus(self.caller.calls, time.monotonic() - self._started)

    def ask(self, model: Model, query: Query[T]) -> T:
        """Raises `OverBudget` in place of sending a request that the budget does not cover."""
        try:
            return self.caller.ask([model], query)
        finally:
            self.add(self.caller.take_calls())

    def add(self, calls: Sequence[Call]) -> None:
        self.calls += len(calls)
        self._spent = self._spent.plus(calls, 0)

    def add_judgements(self, judgements: Iterable[Mapping[str, Any]]) -> None:
        for details in judgements:
            spent, cost = self._spent, details["judge_cost"]
            self._spent = replace(
                spent,
                tokens=spent.tokens + details["judge_tokens"],
                dollars=spent.dollars + (cost or 0),
                unpriced=details["judge_model"] if cost is None else spent.unpriced,
            )

    def limit_hit(self, share: float = 1.0) -> str | None:
        """In words, the limit of which that share has been spent, if any."""
        limits = (limit and limit * share for limit in vars(self._budget).values())
        try:
            Budget(*limits).check(self.spent, next_tokens=1)
        except OverBudget as limit:
            return str(limit)
        return None
