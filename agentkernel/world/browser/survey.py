"""Adds what a survey of the page found to Playwright's accessibility tree.

The two cannot name an element to each other, so a patch finds its node by their box. It may set the node's
`role`, `name`, `text` and states, and these keys of our own:

- `target`: "sure" if the page shows that the element can be clicked, "likely" if a handler is around it;
- `panel`: the directions in which it has `more`, and its `rank` among the parts that scroll;
- `hint`: what a field takes;
- `native`: it is a <select>.
"""

import asyncio
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from playwright.async_api import Error, Frame, Page

from agentkernel.world.browser import scripts
from agentkernel.world.browser.window import PATIENCE

Survey = Mapping[str, Any]

_KEPT = "insertion"
"""The role that js/survey.js gives to an element that has none, to keep it in the tree."""


async def of_frames(page: Page, max_elements: int) -> list[Survey]:
    """The survey of each frame that answers, the main one first."""

    async def optional(frame: Frame) -> Survey | None:
        with suppress(Error, TimeoutError):  # frames come and go, and some never load
            async with asyncio.timeout(PATIENCE):
                return await _of_frame(frame, max_elements) if frame.url else None
        return None

    main = _of_frame(page.main_frame, max_elements)
    return [found for found in await asyncio.gather(main, *map(optional, page.frames[1:])) if found]


async def _of_frame(frame: Frame, max_elements: int) -> Survey:
    if (found := await frame.evaluate(scripts.SURVEY, max_elements)) is None:
        await frame.evaluate(scripts.LIBRARY)  # a frame without scripts does not run it by itself
        found = await frame.evaluate(scripts.SURVEY, max_elements)
    return dict(json.loads(found))


def patch(nodes: Sequence[Any], surveys: Sequence[Survey]) -> None:
    """Apply the surveys' patches to the nodes, in place."""
    waiting = defaultdict(list)
    for number, survey in enumerate(surveys):
        for each in survey["patches"]:
            waiting[survey["base"] if number else "", each["kept"], *each["box"]].append(each["patch"])

    def visit(node: Any, frame: str) -> None:
        if isinstance(node, str):
            return
        for child in node.get("children", ()):  # of nested nodes with one box, the innermost is meant
            visit(child, node.get("baseURI", frame))
        role, box = node["role"], node.get("box")
        if role == _KEPT:
            node["role"] = "generic"
        if waiting and box and role != "generic":
            fits = waiting.get((frame, role == _KEPT, box["x"], box["y"], box["width"], box["height"]))
            if fits:
                node.update(fits.pop(0))

    for node in nodes:
        visit(node, "")
