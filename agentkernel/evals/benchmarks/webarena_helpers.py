"""The helpers that WebArena's task files call, as in `func:NAME('text')`.

The original evaluates these as Python. Here they are only parsed, and looked up by name.
"""

import ast
import asyncio
import inspect
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode, urlparse

from agentkernel.core.errors import SetupError
from agentkernel.core.text import one_line

if TYPE_CHECKING:
    from playwright.async_api import Page

_MEMBERS = "td[data-label='Account'] span.gl-avatar-labeled-sublabel"
_ROLES = "td.col-max-role span"
_NEWEST_ORDER = {
    "searchCriteria[sortOrders][0][field]": "created_at",
    "searchCriteria[sortOrders][0][direction]": "DESC",
    "searchCriteria[pageSize]": "1",
}


@dataclass(frozen=True)
class Shop:
    url: str
    login: tuple[str, str] | None = field(repr=False)

    async def read(self, path: str) -> Any:
        """From Magento's REST interface, as the administrator."""
        login = dict(zip(("username", "password"), self.login or (), strict=True))
        token = await asyncio.to_thread(self._ask, "default/V1/integration/admin/token", {}, login)
        return await asyncio.to_thread(self._ask, f"V1/{path}", {"Authorization": f"Bearer {token}"})

    def _ask(self, path: str, headers: dict[str, str], data: Any = None) -> Any:
        from urllib.request import Request, urlopen  # slow to import

        url, body = f"{self.url}/rest/{path}", data and json.dumps(data).encode()
        try:
            with urlopen(
                Request(url, body, {"Content-Type": "application/json", **headers}), timeout=60
            ) as reply:
                return json.load(reply)
        except (OSError, ValueError) as error:
            raise SetupError(f"{url} could not be read ({error}). Check the shop, and shop_login.") from None


def why_not_callable(text: str, shop: Shop) -> str | None:
    if (parsed := _parsed(text)) is None:
        return f"The check {one_line(text, 100)!r} calls no helper that is known here, and was not run."
    if parsed[0].startswith("shopping_") and not (shop.login and shop.url):
        return "This task's check reads the shop's records. Give its administrator's login: shop_login=."
    return None


async def call_helper(text: str, page: "Page", shop: Shop) -> str:
    parsed = _parsed(text)
    assert parsed
    name, arguments = parsed
    return await _HELPERS[name](page, shop, *(word.replace("__last_url__", page.url) for word in arguments))


def _parsed(text: str) -> tuple[str, list[str]] | None:
    """The helper's name and its arguments, which can only be texts. Every helper gets the page."""
    try:
        call = ast.parse(text.removeprefix("func:").strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    if not isinstance(call, ast.Call) or call.keywords:
        return None
    if (name := getattr(call.func, "id", "")) not in _HELPERS:
        return None
    given = [node for node in call.args if getattr(node, "id", "") != "__page__"]
    words = [node.value for node in given if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    wanted = len(inspect.signature(_HELPERS[name]).parameters) - 2  # after the page and the shop
    return (name, words) if len(words) == len(given) == wanted else None


async def _post_url(page: "Page", shop: Shop, url: str) -> str:
    """Return the URL of the forum post that contains the given address."""
    parts = urlparse(url)
    path = parts.path.split("/")
    return (
        f"{parts.scheme}://{parts.netloc}{'/'.join(path[:4])}/" if len(path) > 3 and path[1] == "f" else url
    )


async def _member_role(page: "Page", shop: Shop, account: str) -> str:
    members, roles = [await page.locator(selector).all_inner_texts() for selector in (_MEMBERS, _ROLES)]
    return next((role for member, role in zip(members, roles, strict=False) if member == f"@{account}"), "")


async def _newest_order_url(page: "Page", shop: Shop) -> str:
    orders = await shop.read(f"orders?{urlencode(_NEWEST_ORDER)}")
    return f"{shop.url}/sales/order/view/order_id/{int(orders['items'][0]['increment_id'])}/"


async def _newest_reviewer(page: "Page", shop: Shop, sku: str) -> str:
    reviews = await shop.read(f"products/{quote(sku, safe='')}/reviews")
    return str(reviews[-1]["nickname"]) if reviews else ""


async def _newest_rating(page: "Page", shop: Shop, sku: str) -> str:
    reviews = await shop.read(f"products/{quote(sku, safe='')}/reviews")
    return str(reviews[-1]["ratings"][0]["percent"]) if reviews else ""


_HELPERS: dict[str, Callable[..., Awaitable[str]]] = {
    "reddit_get_post_url": _post_url,
    "gitlab_get_project_memeber_role": _member_role,  # spelled as in the task file
    "shopping_get_latest_order_url": _newest_order_url,
    "shopping_get_sku_latest_review_author": _newest_reviewer,
    "shopping_get_sku_latest_review_rating": _newest_rating,
}
