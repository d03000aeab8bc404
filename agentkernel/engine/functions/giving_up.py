"""`ctx.give_up`: stopping at a limit, in a way that `extend` can lift."""

from functools import partial

from agentkernel.engine.functions.run import FunctionRun
from agentkernel.engine.step_request import Program, StepRequest


def give_up(run: FunctionRun, reason: str, found: str = "") -> Program[int]:
    """Returns the rounds that the user's next `extend` adds. Until there is one, it gives up."""
    while not run.extensions:
        yield StepRequest("answer", run.speaker, partial(run.gave_up, reason, found), "give up")
    return run.extensions.pop(0)
