"""Playwright's accessibility tree as short lines of text, with at most one reference in each."""

import textwrap
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from agentkernel.core.secrets import HIDDEN
from agentkernel.core.text import one_line

Node = Mapping[str, Any]
Box = tuple[int, int, int, int]

FIELDS = frozenset({"textbox", "searchbox", "spinbutton", "slider", "combobox"})
CONTROLS = FIELDS | {"button", "checkbox", "link", "listbox", "option", "radio", "switch", "tab", "treeitem"}
CONTROLS |= {"menuitem", "menuitemcheckbox", "menuitemradio"}
# Scripts often make these clickable or draggable, and leave no sign.
_MAY_REACT = ("generic", "listitem", "img")
_ANNOUNCED = ("dialog", "alertdialog", "alert", "iframe", "heading")
_STATES = ("checked", "selected", "expanded", "pressed", "disabled", "invalid")
_WIDTH = 300
_OPTIONS_SHOWN = 25


@dataclass(frozen=True)
class PageLine:
    label: str
    """Plain text, or a role and a name."""
    handle: str = ""
    """Playwright's reference to the element, or to the one around the text."""
    box: Box = (0, 0, 0, 0)
    ref: str = ""
    role: str = ""
    state: str = ""
    focused: bool = False

    @property
    def content(self) -> str:
        return self.label + self.state

    def __str__(self) -> str:
        return f"{self.label} [ref={self.ref}]{self.state}" if self.ref else self.label


@dataclass(frozen=True)
class Describer:
    ref_for: Callable[[str, str], str]
    """The reference for a handle and a label."""
    hide: Callable[[str], str]
    passwords: Collection[str]

    def lines(self, nodes: Sequence[Node | str]) -> list[PageLine]:
        lines = [line for node in nodes for line in self._walk(node, PageLine(""), (0, 0))]
        # A field's label is in the tree twice: as text, and as the field's name.
        names = [line.label.partition(" ")[2] if line.role in CONTROLS else "" for line in lines]
        return [
            line
            for index, line in enumerate(lines)
            if line.role in CONTROLS or f'"{line.label}"' not in names[max(index - 1, 0) : index + 2]
        ]

    def _walk(self, node: Node | str, parent: PageLine, origin: tuple[int, int]) -> Iterator[PageLine]:
        if isinstance(node, str):
            yield from self._text(node, parent)
            return
        role, children, here = node["role"], node.get("children", ()), parent
        if "ref" in node:
            box = node["box"]
            place = (box["x"] + origin[0], box["y"] + origin[1], box["width"], box["height"])
            here = PageLine("", node["ref"], place, focused=node.get("active", False))
        if role == "iframe":
            origin = here.box[:2]
        text = " ".join(filter(None, dict.fromkeys([node.get("name"), node.get("text")])))

        if "ref" in node and (role in CONTROLS or node.get("cursor") == "pointer"):
            control = self._control(node, here)
            yield control
            if role in FIELDS or _options(node) or not (_holds_control(node) or control.label.endswith('…"')):
                return
            text = node.get("text", "")
        elif role in _ANNOUNCED:
            yield from self._text(f"{role}: {text}".strip(), here)
            text = ""
        elif "ref" in node and role in _MAY_REACT and not children and 0 < len(text) <= _WIDTH:
            label = self.hide(f'img "{text}"' if role == "img" else text)
            yield replace(here, label=label, ref=self.ref_for(here.handle, label), role=role)
            return
        elif role == "row" and children:
            yield from self._row(children, here, origin)
            return
        if not (children and text and text in _words(node)):
            yield from self._text(text, here)
        for child in children:
            yield from self._walk(child, here, origin)

    def _text(self, text: str, place: PageLine) -> Iterator[PageLine]:
        text = self.hide(text)
        for piece in textwrap.wrap(text, _WIDTH) if len(text) > _WIDTH else filter(None, [text]):
            yield PageLine(piece, place.handle, place.box)

    def _control(self, node: Node, here: PageLine) -> PageLine:
        role, options = node["role"], _options(node)
        holds_value = role in FIELDS or role == "listbox"
        name = node.get("name") or (node.get("placeholder", "") if holds_value else _words(node))
        role = "select" if options else "clickable" if role == "generic" else role
        label = f'{role} "{one_line(self.hide(name), 120)}"' if name else role
        state = "".join(f" [{state}]" for state in _STATES if node.get(state))
        if options:
            chosen = ", ".join(option.get("name", "") for option in options if option.get("selected"))
            names = [one_line(option.get("name", ""), 60) for option in options[:_OPTIONS_SHOWN]]
            more = f" | {len(options) - len(names)} more" if len(options) > len(names) else ""
            state += self.hide(f": {one_line(chosen, _WIDTH)} (options: {' | '.join(names)}{more})")
        elif holds_value and (value := _words(node)):
            state += f": {HIDDEN if value in self.passwords else one_line(self.hide(value), _WIDTH)}"
        return replace(here, label=label, ref=self.ref_for(here.handle, label), role=role, state=state)

    def _row(
        self, cells: Sequence[Node | str], here: PageLine, origin: tuple[int, int]
    ) -> Iterator[PageLine]:
        """Describe a table's row.

        Neighbouring cells of plain text share a line, and empty ones keep their place.
        """
        for plain, group in groupby(cells, key=lambda cell: not _interactive(cell) and not _holds_row(cell)):
            if plain:
                yield from self._text(" | ".join(map(_wording, group)), here)
            else:
                for cell in group:
                    yield from self._walk(cell, here, origin)


def _options(node: Node) -> list[Node]:
    """The options of a native list. Those of a scripted one are clicked, and have references."""
    options = list(_descendants(node, "option")) if node["role"] in ("combobox", "listbox") else []
    return options if node["role"] == "listbox" or not any("ref" in option for option in options) else []


def _descendants(node: Node | str, role: str) -> Iterator[Node]:
    for child in () if isinstance(node, str) else node.get("children", ()):
        if not isinstance(child, str) and child["role"] == role:
            yield child
        yield from _descendants(child, role)


def _holds_row(node: Node | str) -> bool:
    return any(_descendants(node, "row"))


def _interactive(node: Node | str) -> bool:
    if isinstance(node, str):
        return False
    return node["role"] in CONTROLS or node["role"] == "iframe" or "cursor" in node or _holds_control(node)


def _holds_control(node: Node) -> bool:
    return any(map(_interactive, node.get("children", ())))


def _words(node: Node) -> str:
    """The text inside a node."""
    return node.get("text") or " ".join(filter(None, map(_wording, node.get("children", ()))))


def _wording(node: Node | str) -> str:
    if isinstance(node, str):
        return node
    return node.get("name") or ("" if node["role"] in FIELDS else _words(node))
