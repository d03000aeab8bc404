import math

import pytest

import agentkernel as ak
from agentkernel.safety.budget import OverBudget, Spent


@pytest.mark.parametrize(
    ("tokens", "words"),
    [
        (50_000, "50,000"),
        (12.3456789, "12.3457"),
        (999_999.75, "999,999.75"),
        (1_500_000, "1,500,000"),
        (2e9, "2,000,000,000"),
        (math.inf, "inf"),
    ],
)
def test_an_amount_is_written_out(tokens, words):
    assert ak.Budget(tokens=tokens).amounts() == [f"{words} tokens"]


def test_a_large_budget_that_is_spent_is_written_out_too():
    with pytest.raises(OverBudget, match="the budget of 1,500,000 tokens"):
        ak.Budget(tokens=1_500_000).check(Spent(tokens=1_500_000), next_tokens=1)
