"""The ComputerTerminal runs the Coder's code in the notebook's kernel. It uses no model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from agentkernel.agents.base import Report, Turn
from agentkernel.agents.coder import fenced
from agentkernel.agents.details import details_of
from agentkernel.agents.execution import Execution, action_of
from agentkernel.agents.overwrites import invented
from agentkernel.agents.tool_functions import with_tools
from agentkernel.core.errors import UsageError
from agentkernel.core.secrets import HIDDEN, redact
from agentkernel.models.parsing import Block, code_blocks
from agentkernel.safety.risk import Action, Risk


class ComputerTerminal:
    name = "ComputerTerminal"
    description = "Runs the code that the Coder has just written."
    follows = "Coder"

    def __init__(self, timeout: float = 120) -> None:
        """`timeout` is in seconds, for each reply's code."""
        if type(timeout) not in (int, float) or not timeout > 0:
            raise UsageError(f"timeout is a number of seconds above 0, not {timeout!r}.")
        self.timeout = timeout

    def act(self, turn: Turn) -> Action | Report:
        # Code that stopped for a tool call has yet to give its output.
        steps = (step for step in reversed(turn.steps) if step.kind in ("code", "execute"))
        if (latest := next(steps, None)) and "needs_call" in latest.details:
            latest = next((step for step in steps if step.kind == "code"), None)
        if latest is None or latest.kind != "code" or not (blocks := code_blocks(latest.content)):
            return Report("There is no new code to run. The Coder writes it.", ok=False, kind="execute")
        replaced = [] if latest.details.get("edited") else invented(blocks, turn)
        if replaced and not _was_sent_back(turn):
            reason = turn.prompt("sent_back", names=replaced)
            return Report(
                reason, ok=False, kind="execute", details={"sent_back": replaced}, handoff=latest.agent
            )
        return self.propose(blocks, turn, replaced)

    def propose(self, blocks: list[Block], turn: Turn, replaced: Sequence[str]) -> Action | Report:
        """`replaced` are the user's variables that the code fills with made-up data, which needs approval."""
        if any(HIDDEN in block.code for block in blocks):
            error = f"The code was not run, as a key in it is hidden as {HIDDEN}. Read keys from variables."
            return Report(error, ok=False, kind="execute", details={"error": error})
        action = Execution(blocks, turn).proposal()
        if replaced and action.risk.level != "irreversible":
            reason = f"replaces your variable {', '.join(replaced)} with made-up data"
            return replace(action, risk=Risk(action.risk.level, reason, True))
        return action

    def revise(self, action: Action, edit: object) -> Action:
        if not isinstance(edit, str) or not (blocks := code_blocks(fenced(edit))):
            raise UsageError("The edit must be the code to run instead.")
        if redact(edit) != edit:
            raise UsageError("The edit holds a key, which cannot be stored. Read it from a variable instead.")
        return action_of(blocks, action.risk, permit="as written")

    def perform(self, action: Action, turn: Turn) -> Report:
        blocks = [Block(*block) for block in action.arguments["blocks"]]
        run = partial(Execution(blocks, turn).run, action, self.timeout)
        code = next((step for step in reversed(turn.steps) if step.kind == "code"), None)
        tools = details_of(code).get("functions") if code else None
        return with_tools(turn, tools, run) if tools else run()

    def settings(self) -> dict[str, object]:
        return {"timeout": self.timeout}


def _was_sent_back(turn: Turn) -> bool:
    for step in reversed(turn.steps):
        if "sent_back" in details_of(step) or step.kind in ("plan", "progress"):
            return "sent_back" in details_of(step)
    return False
