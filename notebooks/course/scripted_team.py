"""A scripted team for the checks, to try out a student's tool, agent or rule with no model."""

from functools import cache
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import agentkernel as ak


def scripted_round(
    agent: str,
    instruction: str,
    reply: str | dict[str, Any] = "",
    *,
    namespace: dict[str, Any] | None = None,
    **settings: Any,
) -> ak.Run:
    """Run one round in an empty folder. `reply` is the agent's model's, and `settings` are the team's."""

    def script(request: ak.Request) -> str | dict[str, Any]:
        if request.purpose == "plan":
            return {"facts": [], "plan": [{"agent": agent, "goal": instruction}]}
        if request.purpose == "progress":
            return {"reason": "The round is over.", "done": True}
        return "See the last step." if request.purpose == "answer" else reply

    team = ak.Team(ak.Scripted(script), max_rounds=1, max_retries=0, **settings)
    return run_apart(team, instruction, namespace)


def run_apart(
    driver: Any, task: str, namespace: dict[str, Any] | None = None, seed: int | None = None
) -> ak.Run:
    """Run a driver to its end in an empty folder, with none of the notebook's variables."""
    workspace = mkdtemp(dir=_scratch_folder().name)
    run: ak.Run = driver.start(task, namespace=namespace or {}, workspace=workspace, seed=seed)
    return run.finish()


def step_by(agent: str, run: ak.Run) -> ak.Step:
    return next(step for step in run if step.agent == agent)


@cache
def _scratch_folder() -> TemporaryDirectory[str]:
    """Apart from the lesson's folder and its store, and removed when Python ends."""
    return TemporaryDirectory(prefix="course-checks-", ignore_cleanup_errors=True)
