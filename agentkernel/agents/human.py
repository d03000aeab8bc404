"""The person at the notebook, as a member of the team."""

from agentkernel.agents.base import Report, Turn


class Human:
    """The Orchestrator's instruction becomes a question, and the run waits for `say()`."""

    name = "Human"
    description = "The user. Ask only when the task is unclear or needs something that only they know."
    changes_nothing = True

    def act(self, turn: Turn) -> Report:
        return Report(turn.instruction, kind="human", details={"question": True})

    def settings(self) -> dict[str, object]:
        return {}
