"""The answer with a guided model: one short sentence that the output bears out, or else the output itself."""

import re
from contextlib import suppress
from typing import Any

from agentkernel.agents.coder import is_long
from agentkernel.agents.details import NO_OUTPUT
from agentkernel.core.errors import ModelError
from agentkernel.core.text import fit, shorten, tokens
from agentkernel.safety.budget import OverBudget
from agentkernel.team import answer_check
from agentkernel.team.context import TeamContext
from agentkernel.team.guided import coding, rules
from agentkernel.team.guided.intent import Intent
from agentkernel.team.guided.results import Result, is_same
from agentkernel.team.state import ORCHESTRATOR

MAX_ANSWER_TOKENS = 120
MAX_RETOLD = 60
"""Tokens of output. More is quoted, as the model would garble it or run on."""
_RISE = re.compile(r"(?i)\b(?:increased|rose|grew|gained|went up|higher|positive)\b")
_FIELD = re.compile(r"[@\w]+(?=[\[=])")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


def write(run: TeamContext) -> tuple[str, bool] | None:
    """The answer, and whether a rule worded it. `None` if the work did not end with code or tools."""
    intent = Intent.of(run)
    result = run.mark_if_guided(ORCHESTRATOR, "answer") and not intent.prose and _result(run)
    if not result:
        return None
    if not result.code and not (intent.question or intent.form or "?" in run.state.task):
        return f"These calls were made:\n\n{quoted(_calls(run))}", True
    if report := _work_done(run, intent, result):
        return report, True
    output, fields = result.output.rstrip(), _FIELD.findall(intent.form)
    if fields and all(field in output for field in fields):
        return output, True
    if intent.form or not result.code or tokens(output) <= MAX_RETOLD:
        with suppress(ModelError, OverBudget):
            if _is_borne_out(text := _ask(run, intent, output, fields), result, run.state.task):
                return text, False
    return quoted(output), True


def _result(run: TeamContext) -> Result | None:
    replies = run.state.round.replies
    if replies and "last_call" in replies[-1].details and (calls := _calls(run)):
        return Result("", calls, {})
    return rules.latest_result(run)


def _calls(run: TeamContext) -> str:
    made = (step for step in run.state.request_steps if step.ok and "tool" in step.details)
    return "\n".join(shorten(step.content, 1000) for step in made)


def _work_done(run: TeamContext, intent: Intent, result: Result) -> str:
    """For a request that is not a question. The model cannot see a figure, and would describe it anyway."""
    if intent.fix:
        return f"The cell works like this, and has been run:\n\n{result.code}"
    made = [f"`{name}`" for name, mark in result.products.items() if mark or run.kernel.holds(name)]
    printed = re.sub(r"(?m)^\[A figure was shown.*\]$", "", result.output).strip()
    if result.has_figure and (intent.figure or not printed):
        return "The figure is drawn." + (f"\n\n{quoted(printed)}" if printed else "")
    if made and not (printed and intent.shows):
        return f"Done: see {', '.join(made)}."
    if result.products and not (made or printed):
        return f"Done: deleted {', '.join(f'`{name}`' for name in result.products)}."
    return "" if printed else NO_OUTPUT


def _ask(run: TeamContext, intent: Intent, output: str, fields: list[str]) -> str:
    task = run.state.task
    request = fit(task.rpartition("\n")[2] if is_long(task) else task, 100)
    prompt = run.prompt(
        ORCHESTRATOR, "guided_answer", request=request, form=intent.form, output=fit(output, 1000)
    )
    prefill = fields[0] if fields and intent.form.startswith(fields[0]) else ""
    options: dict[str, Any] = {
        "prefill": prefill,
        "stop": ("\n\n",),
        "max_tokens": MAX_ANSWER_TOKENS,
        "attempts": 1,
    }
    text: str = run.ask(ORCHESTRATOR, "answer", prompt, str, steps=coding.before_request(run), **options)
    return text.strip()


def _is_borne_out(answer: str, result: Result, task: str) -> bool:
    """Whether it gives the output's value, and no name or number from elsewhere."""
    output, words = result.output, f"{result.output}\n{task}\n{result.code}".casefold()
    if result.month and result.month in answer:
        words, output = f"{words} {result.month.casefold()}", result.month
    if answer.startswith(("{", "```")) and not answer.startswith(output[:1]):
        return False
    if answer_check.unsupported_names(answer, words):
        return False
    if answer_check.unsupported(answer, [], [result.output, task]):
        return False
    if not result.code:  # the results of tools hold much else
        return True
    shown = Result(result.code, output, {}).values
    if shown and all(value.startswith("-") for value in shown) and _RISE.search(answer):
        return False  # a fall may be told without its sign, but not as a rise
    labels = [value for value in shown if not _NUMBER.match(value.lstrip("-"))]
    labels = [label for label in labels if label not in result.code.casefold() or len(shown) == 1]
    if labels:
        return all(label in answer.casefold() for label in labels)
    return any(
        is_same(number, value)
        for number in _NUMBER.findall(answer.replace(",", ""))
        for value in map(_unsigned, shown)
    )


def _unsigned(number: str) -> str:
    return number.lstrip("-")


def quoted(output: str) -> str:
    return f"```\n{shorten(output, 3000)}\n```" if "\n" in output else shorten(output, 3000)
