"""Guarding against accidents in generated code. It is no security boundary.

Reading code (`source`, `shell`) and watching it run (`watch`) both give `effects`, which a `judge` weighs.
A `permit` holds the ones that a person was shown, and the watch lets only those through.
"""

from agentkernel.safety.code.effects import Effect, Possible, Touch
from agentkernel.safety.code.judge import Judge
from agentkernel.safety.code.permit import Harm, Permit, describe
from agentkernel.safety.code.source.probes import Probe
from agentkernel.safety.code.source.python import read
from agentkernel.safety.code.watch.parents import Parents
from agentkernel.safety.code.watch.watch import Rules, Watch

__all__ = [
    "Effect",
    "Harm",
    "Judge",
    "Parents",
    "Permit",
    "Possible",
    "Probe",
    "Rules",
    "Touch",
    "Watch",
    "describe",
    "read",
]
