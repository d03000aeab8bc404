"""WebArena's string, URL and page checks. A task scores 1 only if all of its checks pass."""

import asyncio
import html
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self
from urllib.parse import parse_qs, urlparse

from pydantic import BaseModel, ConfigDict, ValidationError

from agentkernel.core.errors import SetupError
from agentkernel.core.prompts import Prompts
from agentkernel.core.run import Run
from agentkernel.evals.benchmarks.browsing import in_window
from agentkernel.evals.benchmarks.webarena_helpers import Shop, call_helper, why_not_callable
from agentkernel.evals.tasks.records import TaskRecord
from agentkernel.grading import Judge, Score
from agentkernel.grading.score import judges_spent
from agentkernel.models.base import Model

if TYPE_CHECKING:
    from agentkernel.world.browser.window import Window

_OR = " |OR| "
_IMPOSSIBLE = "N/A"
_SECONDS_FOR_A_PAGE = 120
# Where NLTK's tokenizer, which the original uses, would end a word.
_BETWEEN_WORDS = re.compile(
    r"""[\s;@#$%&?!*()\[\]{}<>"`«»\u201c\u201d\u2018\u2019]|[,:](?!\d)|--|\.{2,}"""
    r"""|\.(?=[\])}>"']*(?:\s|$))|'[smd]?(?=[\s.,]|$)"""
)


class Contents(BaseModel):
    model_config = ConfigDict(extra="forbid")
    exact_match: str | None = None
    must_include: list[str] = []


class Answers(Contents):
    fuzzy_match: list[str] | Literal["N/A"] = []


class Target(BaseModel):
    url: str
    locator: str
    required_contents: Contents
    prep_actions: list[str] = []


class Spec(BaseModel):
    """A task's `eval` field."""

    eval_types: list[Literal["string_match", "url_match", "program_html"]]
    reference_answers: Answers | None = None
    reference_url: str | None = None
    program_html: list[Target] | None = None
    string_note: str | None = None
    url_note: Literal["GOLD in PRED"] = "GOLD in PRED"

    @classmethod
    def of(cls, record: TaskRecord) -> Self:
        try:
            spec = cls.model_validate(record.need("eval", dict, "a JSON object"))
        except ValidationError as error:
            first = error.errors()[0]
            field = ".".join(map(str, ("eval", *first["loc"])))
            raise record.error(field, f"is not as WebArena has it: {first['msg']}.") from None
        # Each of these would otherwise be a check that cannot fail.
        targets = spec.program_html or []
        stated = {
            "string_match": ("reference_answers", _asks_anything(spec.reference_answers)),
            "url_match": ("reference_url", spec.reference_url),
            "program_html": (
                "program_html",
                targets and all(_asks_anything(t.required_contents) for t in targets),
            ),
        }
        for field, is_stated in [
            ("eval_types", spec.eval_types),
            *(stated[kind] for kind in spec.eval_types),
        ]:
            if not is_stated:
                raise record.error(f"eval.{field}", "has nothing to check.")
        return spec


@dataclass(frozen=True, repr=False)
class Checks:
    spec: Spec
    intent: str
    judge: Model
    shop: Shop
    prompts: Mapping[str, str]

    def __call__(self, answer: str, run: Run) -> Score:
        # Decided before any check, or only the failures of such a task would be counted.
        if reason := self.why_not_checkable():
            return Score(None, reason)
        scores: list[Score] = []
        for kind in self.spec.eval_types:
            for score in self._scores(kind, answer, run):
                scores.append(score)
                if score.value != 1:
                    failed = {
                        "failed_check": kind,
                        **score.details,
                        **judges_spent(s.details for s in scores),
                    }
                    return Score(score.value, score.error, failed)
        return Score(1, details=judges_spent(score.details for score in scores))

    def why_not_checkable(self) -> str | None:
        if "program_html" not in self.spec.eval_types:
            return None
        targets = self.spec.program_html or []
        calls = [
            text for target in targets for text in (target.url, target.locator) if text.startswith("func:")
        ]
        return next(filter(None, (why_not_callable(text, self.shop) for text in calls)), None)

    def _scores(self, kind: str, answer: str, run: Run) -> Iterator[Score]:
        if kind == "url_match":
            yield Score(url_matches(in_window(run, _address), self.spec.reference_url or ""))
        elif kind == "program_html":
            yield Score(in_window(run, self._pages_match))
        elif references := self.spec.reference_answers:
            yield Score(answer_matches(answer, references))
            if references.fuzzy_match != _IMPOSSIBLE:
                yield from (self._judged("same", answer, reference) for reference in references.fuzzy_match)
            elif _clean_answer(answer) != _clean(_IMPOSSIBLE):
                yield self._judged("impossible", answer, self.spec.string_note)

    def _judged(self, kind: str, answer: str, reference: str | None) -> Score:
        rubric = Prompts(self.prompts).render("webarena_rubric", kind=kind)
        return Judge(rubric, self.judge, prompts=self.prompts).judge(answer, self.intent, reference)

    async def _pages_match(self, window: "Window") -> bool:
        """Check the pages' contents.

        Other pages are opened in a tab of our own, so that the team's page stays as it left it.
        """
        if window.dialog:
            await window.answer_dialog(accept=False)
        window.traffic.writes = "scripts"
        teams = list(window.tabs)
        try:
            for target in self.spec.program_html or []:
                async with asyncio.timeout(_SECONDS_FOR_A_PAGE):
                    url = target.url
                    url = await call_helper(url, window.page, self.shop) if url.startswith("func:") else url
                    if url != "last":
                        await _go(window, url, new_tab=window.page in teams)
                    if not page_matches(await self._located(window, target), target.required_contents):
                        return False
            return True
        finally:
            for tab in [tab for tab in window.tabs if tab not in teams]:
                await tab.close()
            window.notes.clear()

    async def _located(self, window: "Window", target: Target) -> str:
        from playwright.async_api import Error

        if not target.locator.strip():
            return await window.page.content()
        if target.locator.startswith("func:"):
            return await call_helper(target.locator, window.page, self.shop)
        with suppress(Error):
            for action in target.prep_actions:
                await window.page.evaluate(f"() => {action}")
        try:
            return str(await window.page.evaluate(f"() => {target.locator}"))
        except Error:
            return ""  # the page is not what it should be


def answer_matches(answer: str, references: Contents) -> bool:
    said, phrases = _clean_answer(answer), [_clean(phrase) for phrase in references.must_include]
    if references.exact_match is not None and said != _clean(references.exact_match):
        return False
    if len(phrases) == 1 and len(phrases[0]) == 1:  # so that 0 is not found in 10
        return phrases[0] in _BETWEEN_WORDS.split(said)
    return all(phrase in said for phrase in phrases)


def url_matches(url: str, reference: str) -> bool:
    final, *options = (urlparse(text.rstrip("/")) for text in (url, *reference.split(_OR)))
    wanted: dict[str, set[str]] = {}
    for option in options:
        for key, values in parse_qs(option.query).items():
            wanted.setdefault(key, set()).update(values)
    query = parse_qs(final.query)
    is_there = any(option.netloc + option.path in final.netloc + final.path for option in options)
    return is_there and all(values.intersection(query.get(key, ())) for key, values in wanted.items())


def page_matches(located: str, required: Contents) -> bool:
    text = _clean(html.unescape(located))
    if required.exact_match is not None:
        return text == _clean(required.exact_match)
    return all(any(_clean(way) in text for way in phrase.split(_OR)) for phrase in required.must_include)


def _clean(text: str) -> str:
    text = text.strip()
    return (text[1:-1] if text[:1] in "'\"" and text[:1] == text[-1:] else text).lower()


def _clean_answer(answer: str) -> str:
    """The original cleans an answer twice, so it may lose two pairs of quotes."""
    return _clean(_clean(answer))


def _asks_anything(contents: Contents | None) -> bool:
    return contents is not None and any(value not in (None, []) for _, value in contents)


async def _address(window: "Window") -> str:
    return window.page.url


async def _go(window: "Window", url: str, new_tab: bool) -> None:
    if new_tab:
        await window.context.new_page()
    window.traffic.reset()
    await window.go(url)
    await window.settle()
    if window.traffic.failure:
        raise SetupError(f"{url} could not be opened to check it. {window.traffic.failure}")
