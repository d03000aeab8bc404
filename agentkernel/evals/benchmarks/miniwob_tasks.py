"""MiniWoB++ (arXiv 1802.08802): small pages that set their own problem and give their own reward."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from agentkernel.core.checks import one_or_several, seed_list
from agentkernel.core.errors import UsageError
from agentkernel.core.parts import Manifest
from agentkernel.core.prompts import Prompts
from agentkernel.core.run import Run
from agentkernel.evals.benchmarks import miniwob_pages
from agentkernel.evals.benchmarks.browsing import SiteSurfer, in_window, open_pages, with_surfer
from agentkernel.evals.benchmarks.data_files import Overrides
from agentkernel.evals.tasks.task import Task
from agentkernel.grading import Score
from agentkernel.team.team import Team
from agentkernel.world.browser.part import BrowserPart

_INSTRUCTION = "() => (said => said.utterance ?? said)(core.getUtterance())"


def miniwob(
    pages: str | Iterable[str] | None = None, *, seeds: int | Iterable[int] = 0, prompts: Overrides = None
) -> list[Task]:
    """A task for each page and seed, from the `miniwob` package. By default, every page with seed 0."""
    known = miniwob_pages.names()
    chosen = known if pages is None else one_or_several(pages)
    for page in chosen:
        if page not in known:
            close = get_close_matches(str(page), known, 3, 0)
            raise UsageError(f"MiniWoB++ has no page {page!r}. The closest are {', '.join(close)}.")
    prompt = Prompts(prompts).render("miniwob")
    numbers = seed_list(seeds, bits=32)
    episodes = [Episode(str(page), seed) for page in chosen for seed in numbers]
    return [
        Task(f"{e.page}/{e.seed}", prompt, inputs=e, scorer=e.score, tags={"page": e.page}) for e in episodes
    ]


@dataclass(frozen=True)
class Episode:
    """One page with one seed. It opens the page for a run, and reads the reward."""

    page: str
    seed: int

    def equip(self, driver: Any) -> Team:
        url = miniwob_pages.address(self.page, self.seed)
        return with_surfer(driver, _Surfer([url], {"url": url}))

    def begin(self, run: Run) -> None:
        open_pages(run, [miniwob_pages.address(self.page, self.seed)])

    def finished(self, run: Run) -> bool:
        return self.reward(run) is not None

    def instruction(self, run: Run) -> str:
        return str(in_window(run, lambda window: window.page.evaluate(_INSTRUCTION)))

    def reward(self, run: Run) -> float | None:
        """The raw reward of the first ending, from -1 to 1."""
        name = miniwob_pages.reward_cookie(self.page, self.seed)
        cookies = in_window(run, lambda window: window.context.cookies())
        return next((float(cookie["value"]) for cookie in cookies if cookie["name"] == name), None)

    def score(self, run: Run) -> Score:
        reward = self.reward(run)
        return Score(reward == 1, details={"reward": reward})


class _Browser(BrowserPart):
    def restore(self, manifest: Manifest, names: Collection[str]) -> Mapping[str, str]:
        """Restore the browser with this process's port, since a stored run may name another's."""
        problems = super().restore(manifest, names)
        if url := self.session.saved.get("url"):
            self.session.saved["url"] = re.sub(r"^http://127\.0\.0\.1:\d+", miniwob_pages.origin(), url)
        return problems


class _Surfer(SiteSurfer):
    part_type = _Browser
