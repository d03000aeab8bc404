"""The exercises of the lesson on the web and files."""

import math
from typing import Any

from agentkernel.world.browser.observation import Observation
from course.checks.mistakes import not_a_number

_ITEM = "Tape measure"
_ORDER_COST = 4 * 27.50 + 12 * 6.25 + 3 * 8.90


def tape_measure_page(page: object) -> bool | str:
    if not isinstance(page, Observation):
        return "Give what the browser's last action returned, whole: the page itself, and not its text."
    if not page.ok:
        return f"The last action failed: {page.text.splitlines()[0]}"
    if page.title != _ITEM:
        return f"That page is called {page.title!r}. Print page.text to see where you can go from it."
    return True


def order_cost(cost: Any) -> bool | str:
    if isinstance(cost, str) and cost.count(",") > 1:
        return (
            "That is many prices joined as text, so they were not read as numbers. Mind the decimal commas."
        )
    if advice := not_a_number(cost):
        return advice
    return math.isclose(cost, _ORDER_COST, abs_tol=0.005) or (
        f"The order does not cost {cost}. Look at your table: each row has a quantity and a price for one."
    )
