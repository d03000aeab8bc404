"""The network's program: round after round, each node that is alive replies once."""

from functools import partial

from agentkernel.core.journal import Activity
from agentkernel.engine.parallel import Batch, Job
from agentkernel.engine.step_request import Program, StepRequest
from agentkernel.network.baselines import Baseline
from agentkernel.network.context import NetworkContext


def program(run: NetworkContext) -> Program[None]:
    """The nodes send messages in every round but the last, in which they answer and the run is done."""
    while True:
        yield from _round(run)


def _round(run: NetworkContext) -> Program[None]:
    """The model calls overlap. The steps come in the graph's order, and one `run.step()` takes them all."""
    names, kind = list(run.state.waiting), "decide" if run.state.is_deciding else "message"
    jobs = {
        name: Job(name, kind, name, position, partial(run.model_step, name))
        for position, name in enumerate(names)
        if not isinstance(run.driver.model_for(name), Baseline)
    }
    batch = Batch(list(jobs.values()), run.driver.concurrency, partial(_progress, run, len(names)))
    for name in names:
        job = jobs.get(name)
        make = partial(run.parallel.step, batch, job) if job else partial(run.baseline_step, name)
        yield StepRequest(kind, name, make, has_next=name != names[-1])


def _progress(run: NetworkContext, nodes: int, unanswered: int) -> Activity:
    purpose = "answers" if run.state.is_deciding else f"round {run.state.round}"
    return Activity(run.speaker, purpose, f"Waiting for {unanswered:,} of {nodes:,} nodes")
