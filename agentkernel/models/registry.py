"""Spec prefixes whose models are defined in higher layers, such as `replay` in `replay:FILE`."""

from collections.abc import Callable

from agentkernel.models.base import Model

FACTORIES: dict[str, Callable[[str], Model]] = {}
"""By prefix, the function that makes a model from the rest of the spec."""
