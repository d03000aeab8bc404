"""The ComputerTerminal runs the Coder's code in the notebook's kernel. It uses no model."""

import re
from collections.abc import Sequence
from typing import cast

from agentkernel.agents.base import Report, Turn
from agentkernel.agents.coder import fenced
from agentkernel.core.errors import UsageError
from agentkernel.models.parsing import Block, code_blocks
from agentkernel.safety.risk import Action, Risk
from agentkernel.world.kernel import Kernel
from agentkernel.world.kernel.bindings import bindings

# Ways in which a task asks for a variable to be given a new value.
_REPLACING = (
    r"\b(?:replace|overwrite|re-?(?:load|set|build|create|define|assign|compute|read|generate)|set|create|define)"
    r"\s+(?:(?:the|my|a|new|variable|table|dataframe|function)\s+)*`?{name}\b(?!['’\[.]\w|\[)"  # noqa: RUF001
    r"|\b(?:load|read|store|save|put|assign|keep)\b[^.?!\n]*\b(?:in|into|as|to)\s+(?:(?:the|a|variable)\s+)*`?{name}\b"
    r"|\b(?:called|named|call it|name it)\s+`?{name}\b|\b{name}\s*=(?!=)"
)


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
        latest = next((step for step in reversed(turn.steps) if step.kind in ("code", "execute")), None)
        if latest is None or latest.kind != "code" or not (blocks := code_blocks(latest.content)):
            return Report("There is no new code to run. The Coder writes it.", ok=False, kind="execute")
        replaced = [] if latest.data.get("edited") else _replaced_unread(blocks, turn)
        if replaced and not _was_sent_back(turn):
            reason = turn.prompt("sent_back", names=replaced)
            return Report(
                reason, ok=False, kind="execute", data={"sent_back": replaced}, handoff=latest.agent
            )
        risk = Risk()
        if replaced:
            risk = Risk(
                reason=f"replaces your variable {', '.join(replaced)} without reading it", confirm=True
            )
        return _action(blocks, risk)

    def revise(self, action: Action, edit: object) -> Action:
        if not isinstance(edit, str) or not (blocks := code_blocks(fenced(edit))):
            raise UsageError("The edit must be the code to run instead.")
        return _action(blocks, action.risk)

    def perform(self, action: Action, turn: Turn) -> Report:
        blocks = [Block(*block) for block in action.arguments["blocks"]]
        outcome = cast(Kernel, turn.part("kernel")).run(blocks, self.timeout, turn.show)
        data = {"error": outcome.error, "interrupted": outcome.interrupted}
        return Report(
            outcome.text or "The code ran, and printed nothing.",
            ok=outcome.error is None,
            outputs=outcome.outputs,
            data={key: value for key, value in data.items() if value},
        )

    def settings(self) -> dict[str, object]:
        return {"timeout": self.timeout}


def _action(blocks: Sequence[Block], risk: Risk) -> Action:
    arguments = {"blocks": [[block.language, block.code] for block in blocks]}
    return Action("execute", "run", arguments, "\n".join(map(str, blocks)), risk)


def _replaced_unread(blocks: Sequence[Block], turn: Turn) -> list[str]:
    return [
        name
        for name in sorted(bindings(blocks).replaced)
        if turn.is_users(name)
        and not re.search(_REPLACING.format(name=re.escape(name)), turn.task, re.IGNORECASE)
    ]


def _was_sent_back(turn: Turn) -> bool:
    for step in reversed(turn.steps):
        if "sent_back" in step.data or step.kind in ("plan", "progress"):
            return "sent_back" in step.data
    return False
