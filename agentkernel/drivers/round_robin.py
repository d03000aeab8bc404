"""Agents that take turns in a fixed order."""

from collections.abc import Generator, Sequence
from typing import Any

from agentkernel.agents.base import Agent, Report
from agentkernel.core.errors import Error
from agentkernel.engine.functions.context import Context
from agentkernel.engine.functions.decorator import driver


def RoundRobin(
    agents: Sequence[str | Agent], rounds: int = 3, *, until: str | None = None, **options: Any
) -> Any:
    """Each of `agents` takes a turn in each round, and the last turn's text is the answer.

    A name that is not a built-in agent's is a speaker, whom the model plays. With `until`, the first turn
    that holds that text is the answer, and the run gives up if there is none in `rounds` rounds.
    """
    is_list = isinstance(agents, list | tuple) and agents
    if not is_list or not all(isinstance(each, str) or hasattr(type(each), "act") for each in agents):
        raise Error(f'agents takes a list of names or agents, such as ["Coder", "Critic"], not {agents!r}.')
    if isinstance(rounds, bool) or not hasattr(rounds, "__index__") or rounds < 1:
        raise Error(f"rounds must be a whole number, 1 or more, not {rounds!r}.")
    if not (until is None or (isinstance(until, str) and until.strip())):
        raise Error(f'until takes a text, such as "FINAL ANSWER", not {until!r}.')
    return round_robin(list(agents), int(rounds), until, **options)


@driver
def round_robin(ctx: Context, agents: list[Any], rounds: int, until: str | None) -> Generator[Any, Any, str]:
    instruction = f"{ctx.task}\nOnce it is settled, give the answer and write {until}." if until else ctx.task
    names = [known.name for each in agents if (known := _agent(ctx, each))]
    # The terminal already runs on the Coder's handoff.
    agents = [each for each in agents if getattr(_agent(ctx, each), "follows", None) not in names]
    while True:
        for agent in (each for _ in range(rounds) for each in agents):
            if _agent(ctx, agent):
                report = yield ctx.act(agent, instruction)
            else:
                prompt = f"You are {agent}, and it is your turn. Build on what was said.\n{instruction}"
                report = Report((yield ctx.ask(agent, prompt, history=True)))
            if until and report.ok and until in report.content:
                return str(report.content)
        if report.ok and not until:
            return str(report.content)
        reason = f"no turn said {until!r}" if until else "the last turn failed"
        rounds = yield ctx.give_up(f"the rounds ran out and {reason}", report.content)


def _agent(ctx: Context, member: str | Agent) -> Agent | None:
    known = {name.casefold(): agent for name, agent in ctx.agents.items()}
    return known.get(member.casefold()) if isinstance(member, str) else member
