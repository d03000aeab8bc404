"""The variables that a recorded reply depends on."""

from agentkernel.models.parsing import Block
from agentkernel.safety.risk import Action
from agentkernel.team.desk import Desk
from agentkernel.world.kernel.bindings import bindings


def inputs_read(desk: Desk, action: Action) -> dict[str, str | None]:
    """Where the task names no variable, stored replies depend on those that the code reads."""

    def is_input(name: str) -> bool:
        """A task's own result is no input to it, but it is to a follow-up."""
        return desk.state.current > 0 or not desk.ownership.is_result(name)

    if action.kind != "execute" or not desk.team.worlds.snapshots or any(map(is_input, desk.briefing.named)):
        return {}
    read = bindings([Block(*block) for block in action.arguments.get("blocks", ())]).read
    untouched = sorted(filter(is_input, read - desk.ownership.touched))
    return {name: desk.kernel.fingerprint(name) for name in untouched if desk.kernel.holds(name)}
