"""Has a model read the whole of a transcript, in as many requests as that takes, and give a verdict."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated, Any

from agentkernel.core.errors import ModelError
from agentkernel.core.prompts import Prompts
from agentkernel.core.run import Run
from agentkernel.core.secrets import redact
from agentkernel.core.text import fit, tokens, well_formed
from agentkernel.evals.scanning import transcript
from agentkernel.evals.scanning.agreement import comparable
from agentkernel.evals.scanning.transcript import Passage
from agentkernel.evals.scanning.verdict_store import VerdictStore
from agentkernel.evals.spending import Meter
from agentkernel.models.base import Message, Model
from agentkernel.models.fields import Lenient, Structured, complaint, from_context, line
from agentkernel.models.parsing import find_option
from agentkernel.models.profile import profile_of
from agentkernel.models.query import Query
from agentkernel.models.structured import Context, parse_reply, schema_of

_MIN_PAGE = 300


def _parse_step(value: Any, context: Context) -> int:
    number, steps = re.fullmatch(r"(?i)(?:step )?(\d{1,9})", str(value).strip()), context["steps"]
    if not number or int(number[1]) not in steps:
        raise complaint(f"must be the number of a step that is shown, such as {max(steps)}.")
    return int(number[1])


def _parse_label(value: Any, context: Context) -> str:
    """Signs count first, since A+ is not A-."""
    labels: list[str] = context["labels"]
    same = [label for label in labels if comparable(label) == comparable(value)]
    alike = same or [label for label in labels if find_option(str(value), [label])]
    if len(alike) != 1:
        raise complaint(f"must be one of {', '.join(labels)}.")
    return alike[0]


STEP = Lenient(
    {"type": "integer", "minimum": from_context("first"), "maximum": from_context("last")}, _parse_step
)
LABEL = Lenient({"type": "string", "enum": from_context("labels")}, _parse_label)


class Verdict(Structured):
    reason: Annotated[str, line(300, keep=500)]  # first, so that the rest follows from it
    step: Annotated[int | None, STEP]
    label: Annotated[str, LABEL]


@dataclass(frozen=True)
class Question:
    text: str
    labels: Mapping[str, str]
    """Each label, with its meaning if it needs one."""
    purpose: str = "scan"
    reply: type[Verdict] = Verdict


class _WindowShrank(Exception):
    """The server has refused a page as too long."""


@dataclass(frozen=True)
class Reader:
    question: Question
    model: Model
    prompts: Prompts
    meter: Meter

    def read(self, run: Run, store: VerdictStore) -> dict[str, Any]:
        """The fields of a `Verdict`, with the model's name and the number of `parts` that it read."""
        whole = transcript.passages(run)
        return store.remembered([self._instructions, whole], lambda: self._read(whole, store))

    def _read(self, whole: list[Passage], store: VerdictStore) -> dict[str, Any]:
        if prepare := getattr(self.model, "prepare", None):
            prepare()  # only then is its window known
        while True:
            try:
                return self._read_pages(whole, store) | {"model": self.model.name}
            except _WindowShrank:
                continue

    def _read_pages(self, whole: list[Passage], store: VerdictStore) -> dict[str, Any]:
        """Each page gets a verdict, and those are read in turn as a shorter transcript, until one is left."""
        size = self._page_size()
        if len(pages := transcript.pages(whole, size)) == 1:
            return self._ask("whole", pages[0], store) | {"parts": 1}
        task = whole[0]._replace(text=fit(whole[0].text, size // 8))
        size -= task.size
        pages, view = transcript.pages(whole, size), "part"
        parts = len(pages)
        while True:
            shown = [page if view == "part" and not n else [task, *page] for n, page in enumerate(pages)]
            verdicts = [self._ask(view, page, store) for page in shown]
            if len(pages) == 1:
                return verdicts[0] | {"parts": parts}
            pages, view = transcript.pages(_findings(pages, verdicts, size), size), "findings"

    def _page_size(self) -> int:
        room = self.meter.caller.room(self.model)
        wanted = max(profile_of(self.model).log_tokens, room // 2)
        # The rest of the room is for correcting a malformed reply.
        size = min(wanted, room * 3 // 4 - max(map(tokens, self._instructions.values())) - 16)
        if size < _MIN_PAGE:
            raise ModelError(f"The window of {self.model.name} is too small for the question and a log.")
        return size

    @cached_property
    def _instructions(self) -> dict[str, str]:
        question = self.question
        values = {
            "question": question.text,
            "labels": question.labels,
            **profile_of(self.model).prompt_values,
        }
        values["key"] = question.reply.model_fields["label"].alias or "label"
        return {
            view: self.prompts.render("scan", view=view, **values) for view in ("whole", "part", "findings")
        }

    def _ask(self, view: str, page: Sequence[Passage], store: VerdictStore) -> dict[str, Any]:
        question, window = self.question, self.meter.caller.window(self.model)
        steps = {passage.step for passage in page}
        context = {"labels": list(question.labels), "steps": steps, "first": min(steps), "last": max(steps)}
        # The question comes last, where a small model keeps it in mind, and nothing in the log can follow it.
        text = well_formed(redact(f"<log>\n{transcript.joined(page)}\n</log>\n\n{self._instructions[view]}"))

        def messages(model: Model, room: int) -> list[Message]:
            if self.meter.caller.window(model) < window:
                raise _WindowShrank
            return [{"role": "user", "content": text}]

        parse = partial(parse_reply, cls=question.reply, context=context)
        query = Query(
            question.purpose, "Labeller", messages, parse, schema_of(question.reply, context), seed=0
        )
        return store.remembered(text, lambda: dict(self.meter.ask(self.model, query)))


def _findings(pages: list[list[Passage]], verdicts: list[dict[str, Any]], size: int) -> Iterator[Passage]:
    """Each verdict with the text that it cites, in under half a page. A rarer label gets more room."""
    counts = Counter(verdict["label"] for verdict in verdicts)
    for page, verdict in zip(pages, verdicts, strict=True):
        cited = [passage for passage in page if passage.step == verdict["step"]]
        step = page[0].step if verdict["step"] is None else verdict["step"]
        said = f"Finding: {verdict['label']}. {verdict['reason']}"
        room = size // 2 - 30
        said = fit(said, room // 2)
        share = (room - tokens(said)) // counts[verdict["label"]]
        excerpt = fit("\n".join(passage.text for passage in cited), share) if share >= 30 else ""
        yield Passage(step, f"Step {step}", f"{said}\n{excerpt}".strip())
