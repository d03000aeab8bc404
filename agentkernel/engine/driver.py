"""The base of every driver: starting a run on the engine, and variants of itself."""

import copy
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self

from agentkernel.core import starting
from agentkernel.core.errors import UsageError
from agentkernel.core.journal import Journal
from agentkernel.core.run import Run, run_of, set_last
from agentkernel.engine.engine import Engine
from agentkernel.engine.options import Options
from agentkernel.models.base import Model
from agentkernel.models.sampling import SamplingOption, checked_sampling, overridden
from agentkernel.models.specs import resolve


class Driver(Options, ABC):
    """Decides what happens next in a run. It holds no state, so it can start any number of them."""

    @abstractmethod
    def loop(self, journal: Journal) -> Engine:
        """The engine for one run, with this driver's context and program."""

    @abstractmethod
    def settings(self) -> Mapping[str, Any]:
        """JSON data, free of keys, from which `ak.load` makes the driver again."""

    def start(
        self,
        task: str | None = None,
        *,
        namespace: dict[str, Any] | None = None,
        workspace: str | os.PathLike[str] | None = None,
        seed: int | None = None,
        name: str | None = None,
        reuse: bool = False,
    ) -> Run:
        """Make step 0 of a new run: the task and the world. No model is called.

        With `reuse`, the run takes the replies of an earlier one with the same task, driver, seed and
        `name`, for as long as its requests are the same. Code always runs again.
        """
        if not isinstance(task, str) or not task.strip():
            raise UsageError(f"The task is empty. Say in plain words what the {self.noun} should do.")
        journal = starting.start(
            self, task.strip(), namespace=namespace, workspace=workspace, seed=seed, name=name, reuse=reuse
        )
        return set_last(run_of(journal))

    def with_model(self, model: str | Model) -> Self:
        """This driver with `model` in every role."""
        lacks = {lack: argument for lack, argument in self.lacks.items() if argument != "model"}
        return self._with(model=resolve(model), models={}, lacks=lacks)

    def with_sampling(self, sampling: SamplingOption) -> Self:
        """This driver with the settings that `sampling` gives. It keeps its others."""
        return self._with(sampling=overridden(self.sampling, self._checked_sampling(sampling)))

    def _checked_sampling(self, sampling: SamplingOption) -> SamplingOption:
        """A driver that knows its roles also checks those."""
        return checked_sampling(sampling)

    def _with(self, **changes: Any) -> Self:
        driver = copy.copy(self)
        vars(driver).update(changes)
        return driver
