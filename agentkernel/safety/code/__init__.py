"""Guarding against accidents in generated code. It is no security boundary.

Reading code (`python`, `shell`) and watching it run (`watch`) both give `effects`, which a `judge` weighs.
"""

from agentkernel.safety.code.effects import Effect, Touch
from agentkernel.safety.code.judge import Judge
from agentkernel.safety.code.probes import Probe
from agentkernel.safety.code.python import read
from agentkernel.safety.code.watch import Watch

__all__ = ["Effect", "Judge", "Probe", "Touch", "Watch", "read"]
