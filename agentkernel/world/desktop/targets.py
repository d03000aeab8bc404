"""From a reference or a name to the thing that it stands for, and the place to click it."""

import re
from collections.abc import Sequence

from agentkernel.core.text import one_line
from agentkernel.world.desktop import contents
from agentkernel.world.desktop.elements import SCREEN, Element, Node, descendants, overlap
from agentkernel.world.desktop.errors import ActionError
from agentkernel.world.desktop.keys import Event
from agentkernel.world.desktop.screen import Screen

_CELL = r"\$?[A-Z]{1,3}\$?[1-9]\d{0,6}"
_CELLS = re.compile(
    rf"(?i)(?:\$?(?P<sheet>.+)[.!])?(?P<cells>{_CELL}(?::{_CELL})?|[A-Z]{{1,3}}:[A-Z]{{1,3}}|\d+:\d+)"
)
_BUTTONS = {"left": (1, 1), "double": (1, 2), "right": (3, 1)}


def target(screen: Screen, ref: str) -> Element | str:
    """The element that a reference stands for, or the address of some cells."""
    if (element := screen.elements.get(ref)) and (not screen.popup or _is_in_popup(element, screen)):
        if "[disabled]" in element.state:
            raise ActionError(f"The {element.label} is disabled.")
        return element
    if screen.popup and (element or _CELLS.fullmatch(ref)):
        raise ActionError(f"That is behind {screen.place}. Deal with that first, or close it with Escape.")
    if "grid" in screen.document and (match := _CELLS.fullmatch(ref.strip())):
        return _address(match)
    raise ActionError(f"The reference {one_line(ref, 20)} is stale or unknown.")


def named(nodes: Sequence[Node], name: str) -> Node | None:
    """The one with this name, or else the only one whose name holds it. Case and dots do not count."""

    def plain(text: str) -> str:
        return " ".join(text.casefold().replace("&", "and").replace("\u2019", "'").split()).rstrip(".…")

    same = [node for node in nodes if node["name"] == name] or [
        n for n in nodes if plain(n["name"]) == plain(name)
    ]
    similar = [node for node in nodes if plain(name) and plain(name) in plain(node["name"])]
    return same[0] if same else similar[0] if len(similar) == 1 else None


def centre_of(node: Node) -> tuple[int, int]:
    x, y, width, height = overlap(node["box"], SCREEN) or node["box"]
    return x + width // 2, y + height // 2


def spot_of(element: Element) -> tuple[int, int]:
    """Where a click reaches the element: a box, a button's face and not its arrow, or a shape's text."""
    x, y, width, height = element.box
    if element.role in ("checkbox", "radio"):
        return x + 7, y + height // 2
    if element.role == "button":
        return x + min(width // 2, 12), y + height // 2
    texts = [each for each in descendants(element.node, *contents.TEXTS) if overlap(each["box"], element.box)]
    return centre_of(texts[0]) if texts and element.role == "shape" else element.centre


def click_at(spot: tuple[int, int], how: str = "left") -> Event:
    return ["click", *spot, *_BUTTONS[how]]


def _address(match: re.Match[str]) -> str:
    """As the Name Box takes it. It would take anything that is no address for a name to define."""
    from openpyxl.utils import column_index_from_string

    cells = match["cells"].upper()
    columns, rows = re.findall("[A-Z]+", cells), re.findall(r"\d+", cells)
    if any(column_index_from_string(c) > 16_384 for c in columns) or not all(
        0 < int(r) <= 1 << 20 for r in rows
    ):
        raise ActionError(f"{cells} is outside the sheet.")
    sheet = (match["sheet"] or "").strip("'").replace("'", "''")
    return f"$'{sheet}'.{cells}" if sheet else cells


def _is_in_popup(element: Element, screen: Screen) -> bool:
    return any(element in line.elements for line in screen.popup)
