"""Second opinions on a result: the model writes the code afresh, and a fork runs it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from agentkernel.core.errors import ModelError
from agentkernel.core.step import Step
from agentkernel.core.text import one_line, shorten
from agentkernel.models.parsing import code_blocks
from agentkernel.safety.budget import OverBudget
from agentkernel.team.context import TeamContext
from agentkernel.team.details import details_of
from agentkernel.team.guided import coding, forks
from agentkernel.team.guided.intent import Intent
from agentkernel.team.guided.results import Result, normalized, shortfall

_SHOWN = 600


@dataclass(frozen=True)
class Try:
    code: str
    result: Result | None
    """`None` if it failed, fell short or was not allowed."""


@dataclass(frozen=True)
class Tries:
    first: Result
    """That of the run itself."""
    others: list[Try]

    @property
    def results(self) -> list[Result]:
        usable = [each.result for each in self.others if each.result]
        return [self.first, *usable]

    def votes(self, result: Result) -> int:
        return sum(each is result or each.agrees_with(result) for each in self.results)

    @property
    def winner(self) -> Result | None:
        """The earliest result that two tries agree on."""
        return next((each for each in self.results if self.votes(each) > 1), None)

    @property
    def likeliest(self) -> Result:
        """With no winner it is the first that is not zero, which is what a mistaken filter gives."""
        others = (each for each in self.results if each.output not in ("0", "0.0"))
        return self.winner or next(others, self.first)

    def rivals(self, kept: Result) -> list[Result]:
        return [each for each in self.results if each is not kept and not each.agrees_with(kept)]

    def rows(self, kept: Result) -> list[dict[str, Any]]:
        """For `run.table("tries")`."""
        return [
            {
                "number": number,
                "code": "\n".join(block.code for block in code_blocks(each.code)),
                "result": summary(each.result) if each.result else None,
                "agrees": each.result is not None and (each.result is kept or each.result.agrees_with(kept)),
                "kept": each.result is kept,
            }
            for number, each in enumerate([Try(self.first.code, self.first), *self.others], 1)
        ]


def gather(run: TeamContext, first: Result, step: Step) -> Tries:
    """Try again from just before `step`, until two tries agree."""
    tries, known = Tries(first, []), dict[str, Result | None]({normalized(first.code): first, "": None})
    lessons = dict.fromkeys(
        details_of(each)["remedy"] for each in run.state.request_steps if "remedy" in each.details
    )
    with suppress(ModelError, OverBudget):  # an unconfirmed result is better than none
        for variation in coding.VARIATIONS:
            if tries.winner:
                break
            reply = coding.ask_briefly(run, "\n".join(lessons), variation=variation)
            code = reply.content if reply else ""
            if (key := normalized(code)) not in known:
                # The notebook may hold a tool's own function, which code would call with no approval.
                found = None if coding.tools_in(run, code) else forks.run_in_fork(run, code, step.before)
                known[key] = found if found and not shortfall(run, Intent.of(run), found) else None
            result = known[key]
            tries.others.append(Try(code, result and Result(code, result.output, result.products)))
    return tries


def difference(rival: Result, kept: Result) -> str:
    """What another try gave: its output if that is one line, or else what it made differently."""
    made = [
        name
        for name in {**kept.products, **rival.products}
        if kept.products.get(name) != rival.products.get(name)
    ]
    is_telling = rival.output != kept.output and len(rival.output.strip().splitlines()) == 1
    return f"a different {' and '.join(made)}" if made and not is_telling else one_line(rival.output, 60)


def summary(result: Result) -> str:
    made = [f"{name} (version {str(mark)[:6]})" for name, mark in result.products.items()]
    return shorten("\n".join(filter(None, [", ".join(made), result.output])), _SHOWN)
