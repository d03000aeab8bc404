"""The ledgers that rules write in the Orchestrator's place. Each gives `None` where the model must decide."""

import re
from typing import Any

from agentkernel.agents.coder import Coder
from agentkernel.agents.tools import Tools
from agentkernel.core.step import Step, with_details
from agentkernel.team import named_files
from agentkernel.team.context import TeamContext
from agentkernel.team.details import TeamDetails, details_of
from agentkernel.team.guided import forks, tries
from agentkernel.team.guided.intent import Intent
from agentkernel.team.guided.results import Result, shortfall
from agentkernel.team.ledger_text import plan_text, progress_text
from agentkernel.team.state import ORCHESTRATOR, PLANNER, plan_data

_KNOWN_AGENTS = {"Coder", "ComputerTerminal", "FileSurfer", "WebSurfer", "Human", "Tools"}
"""Only the model can tell what any other agent is wanted for."""
_GAVE_UP = re.compile(
    r"(?i)\b(?:cannot|can't|could not|couldn't|unable|not (?:found|available|exist)|failed|no \w+ found)"
)
_SECOND_SENTENCE = re.compile(r"[.!?]\s+[A-Z]|\S\s*\n\s*\S")


def plan(run: TeamContext) -> Step | None:
    """Hand the request, in the user's own words, to the agent that it plainly needs."""
    state, driver = run.state, run.driver
    if (
        not run.mark_if_guided(PLANNER, "plan")
        or state.replan == "stalled"
        or driver.review_plan
        or driver.task_ledger
    ):
        return None
    if not (agent := _obvious_agent(run)):
        return None
    fact = {"kind": "given", "text": "A rule made this plan, with no model call."}
    ledger = {"facts": [fact], "plan": [{"agent": agent, "goal": state.task}]}
    return Step("plan", ORCHESTRATOR, plan_text(ledger), details={**plan_data(ledger), "by_rule": True})


def _obvious_agent(run: TeamContext) -> str | None:
    agents, task = run.assignable, run.state.task
    if len(agents) == 1:
        return agents[0]
    if not _KNOWN_AGENTS.issuperset(agents):
        return None
    files = named_files.named_in(task, run.files)
    has_data = any(map(named_files.is_table, files)) or any(map(run.kernel.is_table, run.kernel.names()))
    intent = Intent.of(run)
    if intent.web and "WebSurfer" in agents:
        return None if has_data or Tools.name in agents else "WebSurfer"
    if Tools.name in agents and not (has_data or intent.fix):
        return Tools.name
    is_document = any(name.lower().endswith(named_files.DOCUMENT_SUFFIXES) for name in files)
    if is_document and "FileSurfer" in agents and not any(map(named_files.is_table, files)):
        return "FileSurfer"
    return Coder.name if Coder.name in agents else None


def progress(run: TeamContext) -> Step | None:
    """Judge a round by what its code or its tool calls came to."""
    state, replies = run.state, run.state.round.replies
    if not (replies and state.limits.ledgers and run.mark_if_guided(ORCHESTRATOR, "progress")):
        return None
    if run.driver.progress_ledger or len(state.ledger["plan"] if state.ledger else ()) > 1:
        return None
    if state.retries_spent:
        return _ledger(run, "every try failed.", instruction="Try another way.", progressing=False)
    if "last_call" in replies[-1].details and any(step.ok for step in replies):
        return _after_calls(run)
    if not (result := latest_result(run)):
        return None
    step = _judged(run, result, replies[-1])
    if details_of(step)["ledger"]["done"] and (names := _to_restore(run, replies[-1])):
        return with_details(step, TeamDetails(restore=names))
    return step


def _to_restore(run: TeamContext, work: Step) -> list[str]:
    """The tables and the user's own variables that `work` overwrote on the way to answering a question."""
    intent = Intent.of(run)
    if not intent.question or _is_edited(run):
        return []
    made = {each.name for step in run.state.steps for each in step.changes if each.change == "created"}
    changed = [each.name for each in work.changes if each.what == "variable" and each.old]
    # After a plot, `fig` and `ax` are to be the new ones.
    return [name for name in changed if run.kernel.is_table(name) or not (name in made or intent.figure)]


def _after_calls(run: TeamContext) -> Step | None:
    state, replies = run.state, run.state.round.replies
    if any(change.what == "file" for step in replies for change in step.changes):
        return None  # the Coder may be needed for those
    gave_up = _GAVE_UP.search(replies[-1].content.partition(". ")[2])
    if gave_up and state.round.is_first and state.rounds + 1 < state.last_round:
        instruction = f"{state.task}\nIt is not done yet. Try another tool, or fewer or other words."
        return _ledger(run, "the Tools agent stopped short.", instruction=instruction)
    # A small model often stops part of the way through a job, and calls cannot be tried again in a fork.
    is_job = _SECOND_SENTENCE.search(state.task) and not Intent.of(run).question
    doubt = "the tools may not have done it all" if gave_up or is_job else ""
    return _ledger(run, "the Tools agent had no further call to make.", doubt=doubt)


def _is_edited(run: TeamContext) -> bool:
    """Whether the user has written any of the code, which is then taken as meant."""
    return any(details_of(step).get("edited") for step in run.state.request_steps)


def latest_result(run: TeamContext) -> Result | None:
    """That of the round, if it ended with code that ran."""
    replies = run.state.round.replies
    code = next((step for step in reversed(replies) if step.kind == "code"), None)
    if not (code and replies[-1].kind == "execute" and replies[-1].ok):
        return None
    return Result.of(run, code.content, replies[-1], run.kernel)


def _judged(run: TeamContext, result: Result, step: Step) -> Step:
    state = run.state
    earlier = [each for each in state.request_steps if each.kind == "progress" and "by_rule" in each.details]
    has_round = state.rounds + 1 < state.last_round
    is_users = _is_edited(run)
    is_harmless = details_of(step).get("risk") == "reversible"
    if not is_users and (missing := shortfall(run, Intent.of(run), result)):
        if (
            has_round
            and is_harmless
            and all(details_of(each)["ledger"]["instruction"] != missing for each in earlier)
        ):
            return _ledger(run, "the result falls short.", instruction=missing, set_aside=bool(step.changes))
        finding = missing.partition(". ")[0]
        return _ledger(run, "the code ran.", doubt=finding[0].lower() + finding[1:])
    if earlier and "chosen" in earlier[-1].details:
        return _ledger(
            run, "the code of the likeliest result ran.", doubt=details_of(earlier[-1]).get("dissent")
        )
    has_tools = any("functions" in each.details for each in state.round.replies)
    if is_users or has_tools or not _is_worth_a_try(run, result, step):
        return _ledger(run, "the code ran.")
    return _compared(run, tries.gather(run, result, step), has_round)


def _is_worth_a_try(run: TeamContext, result: Result, step: Step) -> bool:
    """Figures cannot be compared, and a fork cannot repeat work that took several rounds."""
    worked = [each for each in run.state.request_steps if each.kind == "execute" and each.ok and each.changes]
    is_whole = not worked[:-1] or worked[-2].agent == ORCHESTRATOR
    has_result = bool(result.output or result.products) and not result.has_figure
    return (
        has_result and is_whole and run.mark_if_guided(Coder.name, "coder") and forks.can_try_again(run, step)
    )


def _compared(run: TeamContext, found: tries.Tries, has_round: bool) -> Step:
    kept = found.likeliest if has_round else found.first
    rivals, votes, count = found.rivals(kept), found.votes(kept), len(found.others) + 1
    rows = [("tries", {"step": len(run.journal.steps), **row}) for row in found.rows(kept)]
    reason = f"{votes} of {count} tries gave this result."
    doubt = "no other try confirmed it" if votes == 1 else ""
    if rivals:
        others = dict.fromkeys(tries.difference(rival, kept) for rival in rivals)
        doubt = f"another try gave {' or '.join(others)}"
    if kept is found.first:
        return _ledger(run, reason, doubt=doubt, rows=rows)
    reason = f"{votes} of {count} tries gave another, likelier result."
    instruction = "Run the code of those tries."
    return _ledger(
        run, reason, instruction=instruction, set_aside=True, chosen=kept.code, dissent=doubt, rows=rows
    )


def _ledger(
    run: TeamContext, reason: str, instruction: str = "", progressing: bool = True, **details: Any
) -> Step:
    """With no `instruction`, the work is done."""
    ledger = {
        "reason": f"By rule: {reason}",
        "done": not instruction,
        "looping": False,
        "progressing": progressing,
        "next_agent": run.state.round.agent if instruction else None,
        "instruction": instruction,
    }
    given = {key: value for key, value in details.items() if value}
    return Step(
        "progress", ORCHESTRATOR, progress_text(ledger), details={"ledger": ledger, "by_rule": True, **given}
    )
