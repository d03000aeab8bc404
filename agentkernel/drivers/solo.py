"""One agent that writes code until it can answer."""

from collections.abc import Generator
from typing import Any

from agentkernel.core.errors import Error
from agentkernel.engine.functions.context import Context
from agentkernel.engine.functions.decorator import driver
from agentkernel.models.parsing import code_blocks

INSTRUCTIONS = """\
To work on the task, reply with one ```python block, or a ```sh block for shell commands. It runs at once \
in the notebook, and you see what it prints. The variables above are loaded already: never make up data, and \
give new results new names. Once the outputs settle the task, reply with the answer and no block."""
AFTER_OUTPUT = """\
The code has run. Unless more work is needed, write no code: say in one sentence what its output shows."""


class _Default(int):
    """Tells the default from the same number given by a user. A long task raises only the default."""


_DEFAULT_ROUNDS = _Default(20)


def Solo(
    model: Any = None, *, max_rounds: int = _DEFAULT_ROUNDS, instructions: str | None = None, **options: Any
) -> Any:
    """One agent. A reply with a block is run, and one without is the answer.

    It gives up after `max_rounds` replies. `options` are those that all drivers share, such as `tools`.
    """
    if isinstance(max_rounds, bool) or not hasattr(max_rounds, "__index__") or max_rounds < 1:
        raise Error(f"max_rounds must be a whole number, 1 or more, not {max_rounds!r}.")
    if not isinstance(instructions, str | None):
        raise Error(f"instructions must be a text, not {instructions!r}.")
    # The wording is an argument, and so is stored: a run goes on even after ours has changed.
    made = solo(int(max_rounds), instructions or INSTRUCTIONS, AFTER_OUTPUT, model=model, **options)
    vars(made)["_has_default_rounds"] = max_rounds is _DEFAULT_ROUNDS
    return made


@driver
def solo(ctx: Context, max_rounds: int, instructions: str, after_output: str) -> Generator[Any, Any, str]:
    rounds, has_output = 0, False
    while True:
        if rounds == max_rounds:
            max_rounds += yield ctx.give_up(f"it reached the limit of rounds ({max_rounds})")
        rounds += 1
        ctx.messages()  # the history shows the model these
        prompt = f"{instructions}\n\n{after_output}" if has_output else instructions
        # Left to itself, the embedded model makes up an answer, so it is led into code until some has run.
        prefill = "" if has_output or ctx.tools else "```python\n"
        reply: str = yield ctx.ask(
            "Solo", prompt, history=True, tools=ctx.tools, purpose="code", prefill=prefill
        )
        if ctx.messages():
            continue  # the user has spoken since, so the reply may no longer be what they want
        if not code_blocks(reply):
            return reply
        has_output = (yield ctx.execute(reply)).ok
