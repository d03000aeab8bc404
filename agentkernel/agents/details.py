"""What the built-in agents tell the engine about a turn, beyond its text. A user's `data` is never read."""

from typing import Any, NotRequired, TypedDict, cast

from agentkernel.core.step import Step

NO_OUTPUT = "The code ran, and printed nothing."
"""The content of a step whose code showed nothing."""


class NextAction(TypedDict):
    """The action that follows one that was stopped, once it is approved."""

    arguments: dict[str, Any]
    text: str
    reason: str
    note: str | None


class QueuedCall(TypedDict):
    id: str
    name: str
    arguments: str
    targets: NotRequired[str]
    """A digest of what the arguments referred to when the model wrote them."""


class TurnDetails(TypedDict, total=False):
    error: str
    """The action failed, so it is rolled back and may be tried again."""
    interrupted: bool
    unfinished: list[str]
    """Variables that the failed statement was to bind or fill."""
    question: bool
    """The run waits for the user's answer."""
    sent_back: list[str]
    """The code was not run, as it would replace these variables of the user's."""

    held: str
    """Why the action was stopped for approval. It is rolled back, and then done again whole."""
    next: NextAction
    ran: list[list[str]]
    """The language and code of the blocks that were finished before a stop."""
    stopped: dict[str, Any]
    """A permit for what the code was stopped at."""
    done: str
    """What a failed action did that cannot be undone."""

    made: list[str]
    """New variables."""
    wrote: list[str]
    """Paths in the workspace. A change to any other may be another program's."""
    copied: dict[str, str]
    moved_in: list[str]
    downloaded: list[str]
    """By a browser action that is held. A rollback leaves them, as its release will not fetch them again."""

    tool_calls: list[QueuedCall]
    """Those of a reply. The agent's next steps are their results."""
    sequential: bool
    """A call that fails drops the ones after it."""
    prompt: str
    """That which the reply answered, if it was short. Later requests keep it before the reply."""

    hints: list[str]
    """What the Coder was told to mind."""
    functions: dict[str, list[str]]
    """The tools that the Coder's code may call, each with its parameters."""
    needs_call: dict[str, Any]
    """The name and arguments of the tool call at which code was stopped. It is rolled back, and run again."""
    returned: Any
    """A tool's result, for the code that called it."""
    last_call: bool
    """The Tools agent has no further call to make."""
    exhausted: bool
    """No retry is left."""

    tool: str
    arguments: dict[str, Any]
    acted: str
    """What a failed tool call may have done all the same."""
    unanswered: bool
    """The call was sent to a server, and no usable reply came back."""
    url: str
    place: dict[str, Any]
    """Where the FileSurfer is."""


def details_of(step: Step) -> TurnDetails:
    return cast(TurnDetails, step.details)
