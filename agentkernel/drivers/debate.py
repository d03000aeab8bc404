"""Speakers that answer and then answer one another, before a judge decides."""

from collections.abc import Generator, Sequence
from typing import Any

from agentkernel.core.errors import Error
from agentkernel.engine.functions.context import Context
from agentkernel.engine.functions.decorator import driver


def Debate(speakers: Sequence[str] = ("Ada", "Bo"), rounds: int = 2, **options: Any) -> Any:
    """In each round all `speakers` answer at once, having read the last round. Then `Judge` decides.

    `run.table("debate")` has what each said.
    """
    is_list = isinstance(speakers, list | tuple) and all(isinstance(each, str) for each in speakers)
    if not is_list or not 2 <= len(speakers) == len(set(speakers)):
        raise Error(f'speakers takes two or more different names, such as ["Ada", "Bo"], not {speakers!r}.')
    if isinstance(rounds, bool) or not hasattr(rounds, "__index__") or rounds < 1:
        raise Error(f"rounds must be a whole number, 1 or more, not {rounds!r}.")
    return debate(list(speakers), int(rounds), **options)


@driver
def debate(ctx: Context, speakers: list[str], rounds: int) -> Generator[Any, Any, str]:
    question, last_round = f"{ctx.notebook}\n\nQuestion: {ctx.task}".strip(), ""
    for number in range(1, rounds + 1):
        question += "".join(f"\nThe user then said: {text}" for text in ctx.messages())
        prompt = f"{question}\n\n{last_round}Give your answer and your reasons, briefly."
        views = yield ctx.parallel([ctx.ask(name, f"{prompt} You are {name}.") for name in speakers])
        last_round = "The last round, whose mistakes you should correct:\n\n"
        for name, view in zip(speakers, views, strict=True):
            ctx.record("debate", round=number, speaker=name, view=view)
            last_round += f"{name}: {view}\n\n"
    verdict: str = yield ctx.ask("Judge", "Weigh the arguments above, and answer the task.", history=True)
    return verdict
