"""`ak.Network`: the driver for agents on a graph, who talk only to their neighbours."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any, Literal, Self, cast

from agentkernel.core.checks import whole
from agentkernel.core.errors import UsageError
from agentkernel.core.journal import Journal
from agentkernel.core.prompts import Prompts
from agentkernel.core.store.chunks import short_digest
from agentkernel.core.views.presentation import Presentation
from agentkernel.engine.driver import Driver
from agentkernel.engine.engine import Engine
from agentkernel.models.base import Model
from agentkernel.models.sampling import SamplingOption, checked_sampling, sampling_settings
from agentkernel.models.stored import model_settings
from agentkernel.network.baselines import Baseline
from agentkernel.network.chat import Chat
from agentkernel.network.context import NetworkContext
from agentkernel.network.graphs import Graph, checked_graph, links_of
from agentkernel.network.node_models import NodeModel, resolve_node_model, warn_if_costly
from agentkernel.network.options import NetworkOptions, NodeSelection
from agentkernel.network.problems import PROBLEMS, Problem, problem_named
from agentkernel.network.rounds import program
from agentkernel.network.run import NetworkRun
from agentkernel.network.setup import copy_selection, first_step
from agentkernel.network.state import NetworkState
from agentkernel.safety.budget import Budget
from agentkernel.safety.faults import Faults

MAX_CONCURRENCY = 1000


class Network(NetworkOptions, Driver):
    """The AgentsNet driver. A network holds no state, so it can start any number of runs.

    docs/networks.md describes the arguments.

    A small model gets short instructions, no reasoning, and messages of 48 characters unless `message_length`
    is set. Of `faults`, only those in model calls apply. Calls that are under way can exceed the budget by
    their replies. When a run stops in mid-round, replies that came back out of order are kept in a `halt`
    step.
    """

    run_type = NetworkRun
    presentation = Presentation(
        "network",
        runs_code=False,
        no_notebook="A network runs no code, so there is no notebook to make of it.",
        can_continue=False,
        answer_characters=400,
        saved_steps=12,
    )

    def __init__(
        self,
        graph: Graph | None = None,
        task: str | Problem | None = None,
        model: str | Model | None = None,
        *,
        models: Mapping[Any, str | Model] | None = None,
        sampling: SamplingOption = None,
        rounds: int | Literal["published"] | None = None,
        concurrency: int = 8,
        delay: int = 0,
        loss: float = 0.0,
        crashed: NodeSelection = (),
        liars: NodeSelection = (),
        reasoning: bool = True,
        message_length: int | None = None,
        max_history: int | None = None,
        budget: Budget | None = None,
        faults: Faults | None = None,
        prompts: Mapping[str, str] | str | os.PathLike[str] | None = None,
    ) -> None:
        self.graph = None if graph is None else checked_graph(graph)
        self.task = None if task is None else problem_named(task)
        if not isinstance(models, Mapping | None):
            raise UsageError('models is a dict from a node to its model, such as {"Ada": "local"}.')
        self.models = {str(name): resolve_node_model(each) for name, each in (models or {}).items()}
        if model is None and self.graph is not None and self.models.keys() >= set(self.graph):
            self.model = next(iter(self.models.values()))  # the default is not needed, and may not be set up
        else:
            self.model = resolve_node_model(model)
        self.sampling = checked_sampling(sampling)
        self.rounds = rounds if rounds in (None, "published") else whole("rounds", rounds, 0)
        self.concurrency = whole("concurrency", concurrency, 1, MAX_CONCURRENCY)
        self.delay = whole("delay", delay, 0, 1000)
        if isinstance(loss, bool) or not isinstance(loss, int | float) or not 0 <= loss <= 1:
            raise UsageError(f"loss is the chance that a message is lost, from 0 to 1, not {loss!r}.")
        self.loss = float(loss)
        self.crashed, self.liars = copy_selection(crashed), copy_selection(liars)
        length = None if message_length is None else whole("message_length", message_length, 1)
        history = None if max_history is None else whole("max_history", max_history, 500)
        self.chat = Chat(Prompts(prompts), bool(reasoning), length, history)
        self.budget = Budget.of(budget)
        self.faults = Faults.of(faults)
        self.lacks = []
        if self.graph is not None and self.task:
            first_step(self, None)  # so that arguments that conflict are reported now

    def start(
        self,
        task: str | Problem | None = None,
        *,
        namespace: dict[str, Any] | None = None,
        workspace: str | os.PathLike[str] | None = None,
        seed: int | None = None,
        name: str | None = None,
        reuse: bool = False,
    ) -> NetworkRun:
        """Make step 0 of a new run. No model is called.

        `task` takes the place of the network's. If that is your own problem, any other text joins its goal.
        """
        network = self._with_task(task)
        warn_if_costly("Finishing this run", network._turn_counts(seed))
        assert network.task
        text = task if isinstance(task, str) else network.task.name
        run = super(Network, network).start(
            text, namespace=namespace, workspace=workspace, seed=seed, name=name, reuse=reuse
        )
        return cast(NetworkRun, run)

    def count_calls(self, task: str | Problem | None = None) -> int:
        """The model calls in one run, before retries."""
        turns = self._with_task(task)._turn_counts(None)
        return sum(count for model, count in turns if not isinstance(model, Baseline))

    def loop(self, journal: Journal) -> Engine:
        run = NetworkContext(self, journal)
        return Engine(run, partial(program, run))

    def with_model(self, model: str | Model) -> Self:
        """This network with `model` on every node."""
        return self._with(model=resolve_node_model(model), models={}, lacks=[])

    def with_inputs(self, graph: Graph) -> Self:
        """This network on another graph."""
        return self._with(graph=checked_graph(graph))

    def settings(self) -> dict[str, Any]:
        """What `ak.load` needs besides step 0, which has the graph and the rules."""
        shape = None if self.graph is None else [list(self.graph), links_of(self.graph)]
        return {
            "driver": "network",
            "graph": short_digest(json.dumps(shape)),
            "model": model_settings(self.model),
            "models": {name: model_settings(model) for name, model in self.models.items()},
            **sampling_settings(self.sampling),
            "faults": self.faults and asdict(self.faults),
            "options": {
                "concurrency": self.concurrency,
                "reasoning": self.chat.reasoning,
                "message_length": self.chat.message_length,
                **({"max_history": self.chat.max_history} if self.chat.max_history else {}),
                "prompts": self.chat.prompts.overrides,
            },
        }

    def __repr__(self) -> str:
        size = "" if self.graph is None else f" of {len(self.graph):,} nodes"
        task = f" for {self.task.name}" if self.task else ""
        try:
            calls = f": {self.count_calls():,} model calls"
        except UsageError:  # it lacks a graph or a task, or they conflict, as `start` will say
            calls = ""
        return f"<Network{size}{task} on {self.model.name}{calls}>"

    def _turn_counts(self, seed: int | None) -> list[tuple[NodeModel, int]]:
        turns = NetworkState.after([first_step(self, seed)]).turns_left()
        return [(self.model_for(node), count) for node, count in turns.items()]

    def _with_task(self, task: str | Problem | None) -> Self:
        own = self.task
        if task is None or (own and task == own.name):
            return self
        if own and own.name not in PROBLEMS and isinstance(task, str) and task not in PROBLEMS:
            return self._with(task=replace(own, goal=f"{own.goal}\n{task}".strip()))
        return self._with(task=problem_named(task))
