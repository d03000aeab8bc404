"""When an action waits for a person."""

from collections.abc import Callable
from typing import Literal, cast

from agentkernel.core.errors import UsageError
from agentkernel.safety.risk import Action

Verdict = Literal["allow", "ask", "deny"]
Policy = Literal["always", "risky", "never"] | Callable[[Action], Verdict]


def checked_policy(policy: object) -> Policy:
    if not callable(policy) and policy not in ("always", "risky", "never"):
        raise UsageError(
            f'ask must be "always", "risky", "never" or a function of the action, not {policy!r}.'
        )
    return cast(Policy, policy)


def verdict(policy: Policy, action: Action) -> Verdict:
    if not callable(policy):
        risky = action.risk.level == "irreversible" or action.risk.confirm
        return "ask" if policy == "always" or (policy == "risky" and risky) else "allow"
    try:
        decision = policy(action)
    except Exception as error:
        raise UsageError(f"The function given as ask raised {error!r}.") from error
    if not isinstance(decision, str) or decision not in ("allow", "ask", "deny"):
        raise UsageError(f'The function given as ask returned {decision!r}, not "allow", "ask" or "deny".')
    return decision
