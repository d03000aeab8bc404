"""The variables that a recorded reply depends on."""

from agentkernel.engine.agent_context import AgentContext
from agentkernel.models.parsing import Block
from agentkernel.safety.risk import Action
from agentkernel.world.kernel.bindings import bindings


def inputs_read(run: AgentContext, action: Action) -> dict[str, str | None]:
    """Where the task names no variable, stored replies depend on those that the code reads."""

    def is_input(name: str) -> bool:
        """A task's own result is no input to it, but it is to a follow-up."""
        return run.state.current > 0 or not run.ownership.is_result(name)

    if action.kind != "execute" or not run.driver.worlds.snapshots or any(map(is_input, run.notebook.named)):
        return {}
    read = bindings([Block(*block) for block in action.arguments.get("blocks", ())]).read
    untouched = sorted(filter(is_input, read - run.ownership.touched))
    return {name: _fingerprint(run, name) for name in untouched if run.kernel.holds(name)}


def _fingerprint(run: AgentContext, name: str) -> str | None:
    """It is slow for a large table, so it is made once for each value that a snapshot has seen."""
    entry = run.variables.latest.get(name) if run.variables else None
    if entry is None or entry.problem:
        return run.kernel.fingerprint(name)
    if entry.digest not in run.fingerprints:
        run.fingerprints[entry.digest] = run.kernel.fingerprint(name)
    return run.fingerprints[entry.digest]
