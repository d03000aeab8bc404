"""Adding up what one call used, over all the requests that were sent for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from agentkernel.core.errors import Error
from agentkernel.core.step import sum_costs
from agentkernel.models.base import Reply

_COUNTS = ("tokens_in", "tokens_out", "cached_tokens", "cache_write_tokens")


@dataclass
class Usage:
    replies: list[Reply] = field(default_factory=list)
    """All that the provider charges for, including any that were filtered, cut off or broken off."""
    retries: int = 0

    def added_to(self, reply: Reply) -> Reply:
        """Return `reply` with the totals in place of its own tokens and cost."""
        totals: dict[str, Any] = {}
        for name in _COUNTS:
            counts = [count for each in self.replies if (count := getattr(each, name)) is not None]
            totals[name] = sum(counts) if counts else None
        cost = sum_costs([each.cost for each in self.replies])
        return replace(reply, **totals, cost=cost, retries=self.retries)


@contextmanager
def metered() -> Iterator[Usage]:
    """Collect a call's usage. An error that ends the call carries it as `spent`, which the caller records."""
    usage = Usage()
    try:
        yield usage
    except Error as error:
        if usage.replies:
            vars(error)["spent"] = usage.added_to(Reply(None))
        raise
