"""Our team with its defaults, and only the agents that write and run code."""

from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path

import agentkernel as ak
from agentkernel.models.local import model as local
from agentkernel.models.local.server import TIMEOUT
from agentkernel.models.openai.endpoint import Endpoint
from benchmarks.peers.systems import GaveUp, Job


class _Metered:
    """The embedded model's server, as the meter presents it."""

    is_shared = True  # so we too begin cold, with no opening kept from an earlier process

    def __init__(self, job: Job) -> None:
        self.job, self.path = job, Path(f"{job.model}.gguf")

    def endpoint(self) -> Endpoint:
        return Endpoint(self.job.url, None, TIMEOUT)

    def window(self) -> int:
        return self.job.window

    def turn(self) -> AbstractContextManager[object]:
        return nullcontext()

    def last_error(self) -> str:
        return "nothing"


def answer(job: Job) -> str:
    local.borrow = lambda source: _Metered(job)
    team = ak.Team("local", ["Coder", "ComputerTerminal"], ask="never")
    with closing(team.start(job.question, namespace={"df": job.table}, workspace=job.folder)) as run:
        run.finish()
        if run.status != "done":
            raise (GaveUp if run.status == "gave_up" else RuntimeError)(run.reason)
        return run.answer or ""
