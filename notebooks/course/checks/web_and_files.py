"""The exercises of the lesson on the web and files."""

import math
from numbers import Real

from agentkernel.world.browser.observation import Observation

_ITEM = "Tape measure"
_ORDER_COST = 4 * 27.50 + 12 * 6.25 + 3 * 8.90


def tape_measure_page(page: object) -> bool | str:
    if not isinstance(page, Observation):
        return "Give what the browser's last action returned, whole."
    if not page.ok:
        return f"The last action failed: {page.text.splitlines()[0]}"
    if page.title != _ITEM:
        return f"That page is called {page.title!r}. Print page.text to see where you can go from it."
    return True


def order_cost(cost: object) -> bool | str:
    if not isinstance(cost, Real):
        return "Give one number. If yours is a text, the prices were not read as numbers."
    return math.isclose(cost, _ORDER_COST, abs_tol=0.005) or (
        f"The order does not cost {cost}. Look at your table: each row has a quantity and a price for one."
    )
