"""The Coder's turn with a guided model: its prompt, its tools, and never the same failed code twice."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from agentkernel.agents.base import Report
from agentkernel.agents.coder import Coder, code_report, is_long
from agentkernel.core.step import Step
from agentkernel.core.text import fit, one_line
from agentkernel.engine.actions.remedies import remedy, shared_tables
from agentkernel.engine.history import History
from agentkernel.engine.request_layout import notebook_room
from agentkernel.models.caller import UnusableReply
from agentkernel.models.parsing import Block
from agentkernel.team.context import FUNCTIONS_HEADING, TeamContext
from agentkernel.team.details import TeamDetails, details_of
from agentkernel.team.guided import examples, hints
from agentkernel.team.guided.intent import Intent
from agentkernel.team.guided.results import normalized
from agentkernel.world.kernel.values import mentions

MAX_CODE_TOKENS = 500
MAX_BRIEF_TOKENS = 250
"""For a first try at a short request. More is nearly always a loop or a monologue in comments."""
TEMPERATURE = 0.4
"""For any try but the first. At 0.7, most of them fail."""
_FOLLOWS_UP = re.compile(
    r"(?i)^\W*(?:ok\W+)?(?:now|and|but|only|just|same|again|what about|how about)\b|\b(?:the same|instead)\b"
)
_FENCE = "```python\n"
_REPEATED = "The Coder wrote only code that had failed already, so it was not run again."


@dataclass(frozen=True)
class Variation:
    """How a further try is asked for. It sees none of the work on the request."""

    seed_offset: int
    has_examples: bool = True
    """Examples are chosen by wording and can mislead, so not every try has them."""
    thinks_aloud: bool = True
    """Its code opens with a comment, which varies the code more than chance does."""
    hints_as_comments: bool = False
    """The model heeds comments that open its own code where it overlooks the prompt, and the reverse."""


VARIATIONS = (
    Variation(1000, hints_as_comments=True),
    Variation(2000, has_examples=False),
    Variation(3000, thinks_aloud=False),
)


def write(run: TeamContext) -> Report:
    state = run.state
    if chosen := _chosen_try(state.steps):
        return code_report(chosen)
    failed = _failed_code(state.request_steps)
    last = state.round.failures[-1] if state.round.failures else None
    advice = "" if state.round.is_first else state.round.instruction
    report = ask_briefly(run, advice, is_retry=last is not None)
    short = "" if last else _short_code(state.request_steps)
    for variation in VARIATIONS[1:]:
        if report and normalized(report.content) not in (*failed, short):
            break
        # It copies whatever code it has just seen, so it starts again with only what was learned.
        lessons = dict.fromkeys(
            details_of(step).get("remedy") or details_of(step)["error"] for step in failed.values()
        )
        report = ask(run, "\n".join([advice, *lessons]).strip(), variation=variation)
    if report is None or normalized(report.content) in failed:
        return Report(_REPEATED, ok=False, kind="code", details={"error": _REPEATED, "exhausted": True})
    called = tools_in(run, report.content)
    return replace(report, details=report.details | {"functions": called}) if called else report


def ask_briefly(
    run: TeamContext, advice: str, *, is_retry: bool = False, variation: Variation | None = None
) -> Report | None:
    """Like `ask`, but a reply that runs on or has no usable code is given up at once."""
    intent = Intent.of(run)
    is_short = not (intent.fix or intent.form or is_long(run.state.task))
    with suppress(UnusableReply):
        limit = MAX_BRIEF_TOKENS if is_short else MAX_CODE_TOKENS
        return ask(run, advice, is_retry=is_retry, variation=variation, max_tokens=limit, attempts=1)
    return None


def ask(
    run: TeamContext,
    advice: str,
    *,
    is_retry: bool = False,
    variation: Variation | None = None,
    **limits: int,
) -> Report:
    """Ask the model for code, with the hints and examples that suit the request."""
    state, intent = run.state, Intent.of(run)
    failure = run.notebook.failure if intent.fix else None
    earlier, earlier_code = _followed_up(run)
    known = _hints(run, intent, earlier)
    has_examples = not (is_retry or failure or earlier) and (variation is None or variation.has_examples)
    similar = _examples(run, known) if has_examples else []
    tips = [each.tip for each in similar[-1:] if each.tip and not is_long(state.task)]
    lines = [*dict.fromkeys([*known, *tips, *advice.splitlines()])]
    comments = lines if variation and variation.hints_as_comments else []
    prompt = run.prompt(
        Coder.name,
        "guided_code",
        examples=similar,
        task="as given above." if is_long(state.task) else state.task,
        earlier=earlier,
        earlier_code=earlier_code and Block("python", earlier_code),
        cell=Block("python", fit(failure.cell, 400)) if failure else "",
        form=intent.form,
        hints=[] if comments else lines,
        is_retry=is_retry,
    )
    options: dict[str, Any] = {"prefill": _FENCE, "temperature": TEMPERATURE if is_retry else None}
    if variation:
        opening = "".join(f"# {one_line(line, 400)}\n" for line in comments) or "#" * variation.thinks_aloud
        options = {
            "prefill": _FENCE + opening,
            "temperature": TEMPERATURE,
            "steps": before_request(run),
            "seed": (run.journal.record.seed or 0) + variation.seed_offset + len(run.journal.steps),
        }
    options |= {"stop": ("\n```",), "max_tokens": MAX_CODE_TOKENS, **limits}
    report: Report = run.ask(Coder.name, "code", prompt, code_report, **options)
    return replace(report, details=TeamDetails(hints=known))


def _followed_up(run: TeamContext) -> tuple[str, str]:
    """The request that this one follows up, if any, and its code unless that is in the run's own history."""
    state = run.state
    if state.current:
        return fit(state.requests[state.current - 1], 80), ""
    above = run.notebook.cells.conversation
    if above and above[-1].code and _FOLLOWS_UP.search(state.task):
        return fit(above[-1].task, 80), fit(above[-1].code, 300)
    return "", ""


def _hints(run: TeamContext, intent: Intent, earlier: str) -> list[str]:
    """Those of the first try stand until the user speaks: a fork starts from before that try's changes."""
    for step in reversed(run.state.request_steps):
        if "hints" in step.details:
            return list(details_of(step)["hints"])
        if details_of(step).get("verb") == "say":
            break
    task, failure = run.state.task, run.notebook.failure
    if failure and intent.fix:
        return remedy(run, failure.cell, failure.error).splitlines()
    known = hints.for_request(run, f"{earlier}\n{task}")
    files = run.described_files(run.model(Coder.name), run.room(Coder.name) // 2)
    known += [f"First read the file: {line}" for line in files.splitlines() if " = pd.read_" in line][:2]
    if intent.form and any(map(run.kernel.is_table, run.notebook.named)):
        known.append("The table is loaded. Drop missing values only from the columns that you use.")
    return known + [f"Name the result {name}." for name in intent.names[:1]]


def _examples(run: TeamContext, known: list[str]) -> list[examples.Example]:
    """None if the user has replaced the worked example, if the run recalls one, or for another library."""
    state, model = run.state, run.model(Coder.name)
    if "example" in run.driver.prompts.overrides or any(each.kind == "experience" for each in state.recalled):
        return []
    described = [
        run.notebook.text(notebook_room(model)),
        run.described_files(model, run.room(Coder.name) // 2),
    ]
    described += [FUNCTIONS_HEADING] * bool(run.driver.tools)
    tables = {name: table for name, table in shared_tables(run).items() if name.isidentifier()}
    table = next((name for name in tables if mentions(state.task, name)), next(iter(tables), "df"))
    if table in tables and not tables[table].title.startswith("pandas"):
        return []
    return examples.chosen(state.task, "\n".join([*described, *known]), table)


def tools_in(run: TeamContext, reply: str) -> dict[str, list[str]]:
    """The parameters of each tool that the code of `reply` may call."""
    tools = run.driver.tools.parameters() if run.driver.tools else {}
    return {name: each for name, each in tools.items() if name.isidentifier() and mentions(reply, name)}


def _chosen_try(steps: list[Step]) -> str:
    """The reply that most tries agreed on, if the work has just been set aside in favour of it."""
    progress = next((step for step in reversed(steps) if step.kind != "execute"), None)
    return str(details_of(progress).get("chosen", "")) if progress else ""


def _short_code(steps: list[Step]) -> str:
    """The code that a rule has just sent back, if any."""
    latest = [step for step in steps if step.kind != "execute"][-2:]
    is_sent_back = [step.kind for step in latest] == ["code", "progress"] and "by_rule" in latest[1].details
    return normalized(latest[0].content) if is_sent_back else ""


def _failed_code(steps: list[Step]) -> dict[str, Step]:
    """The code that has failed since the user last spoke or other code worked, each with its failure.

    A tool that raised, or a fault that was injected, is no fault of the code's.
    """
    failed, code = dict[str, Step](), ""
    for step in steps:
        if step.kind == "code" and step.ok:
            code = normalized(step.content)
        elif (
            step.kind in ("execute", "tool")
            and "error" in step.details
            and not step.details.keys() & {"faults", "tool"}
        ):
            failed[code] = step
        elif details_of(step).get("verb") == "say" or (
            step.kind == "execute" and step.ok and "risk" in step.details
        ):
            failed.clear()
    return failed


def before_request(run: TeamContext) -> History:
    """The history without the work on the current request."""
    history, start = History(), run.state.request_steps[0].index
    for step in run.state.steps:
        if 0 < step.index <= start and step.kind not in ("plan", "progress"):
            history.add(step)
    return history
