"""`NetworkRun`: a network's run, with its messages, answers, score and forks by round."""

import warnings
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, cast

from agentkernel.core import starting
from agentkernel.core.checks import whole
from agentkernel.core.errors import UsageError
from agentkernel.core.journal import Journal
from agentkernel.core.run import Run
from agentkernel.core.store.encoding import Encoder
from agentkernel.core.text import well_formed
from agentkernel.core.views.tables import Columns, frame
from agentkernel.engine.engine import Engine
from agentkernel.network.context import NetworkContext
from agentkernel.network.details import details_of
from agentkernel.network.graph_view import graph_view
from agentkernel.network.graphs import Graph
from agentkernel.network.node_models import require_supported, resolve_node_model, warn_if_costly
from agentkernel.network.scoring import Verdict
from agentkernel.network.state import NetworkState
from agentkernel.network.user_input import INTERVENTIONS
from agentkernel.replay.divergence import has_left

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_PROGRESS: Columns = {"round": int, "published": float, "valid": "boolean", "answers": object, "run": str}
_HEAD = "SELECT steps.* FROM runs JOIN steps ON steps.id = head WHERE runs.id = ?"

Intervention = tuple[str, str, dict[str, str]]
"""A verb of `INTERVENTIONS`, with its text and details."""


class NetworkRun(Run):
    """`step()` advances a round. There is one step for each node's reply."""

    @property
    def messages(self) -> "pd.DataFrame":
        """A row for each message that was sent: `round`, `sender`, `receiver` and `text`.

        With delays, losses, crashes or removed nodes, also the round it `arrives` in, or why it is `lost`.
        """
        return self.table("messages")

    @property
    def answers(self) -> dict[str, str | None]:
        """The final answers so far. An invalid one is `None`, and a crashed node has none."""
        return dict(state_of(self).answers)

    @property
    def score(self) -> Verdict | None:
        """`None` until the run is done, and for a problem with no check."""
        return state_of(self).verdict

    @property
    def graph(self) -> Graph:
        return state_of(self).graph.copy()

    @property
    def round(self) -> int:
        """How many rounds of messages are complete."""
        return state_of(self).round - 1

    @property
    def steps(self) -> "pd.DataFrame":
        table = super().steps
        table.insert(0, "round", [details_of(step)["round"] for step in self])
        table["problem"] = [details_of(step).get("problem") for step in self]
        return table

    def fork(
        self,
        at: int | None = None,
        *,
        round: int | None = None,
        edit: Mapping[tuple[Any, Any], str | None] | None = None,
        remove: Any = None,
        **options: Any,
    ) -> "NetworkRun":
        """A new run that shares the steps up to `at`, or up to the end of `round`.

        `edit={(sender, receiver): text}` changes a message of that round, and `None` takes it back.
        `remove` takes a node, or a list of them, out of the graph. The rest is as in `Run.fork`.
        """
        changes = _changes(edit, remove)
        if round is not None and at is not None:
            raise UsageError("Say where to fork with at= or with round=, not both.")
        if round is not None or (changes and at is None):
            at = self._end_of(self.round if round is None else round)
        hinted: list[Intervention] = [("say", "hint", {})] if options.get("hint") else []
        if changes or hinted:  # tried out first, so that a mistake leaves no fork behind
            last = len(self) - 1
            state = NetworkState.after(
                self._journal.steps[: whole("at", last if at is None else at, 0, last) + 1]
            )
            for verb, text, details in [*hinted, *changes]:
                state.add(INTERVENTIONS[verb](state, text, **details))
        if (model := options.get("model")) is not None:
            model = options["model"] = resolve_node_model(model)
            require_supported([model], state_of(self).task)
        fork = cast(NetworkRun, super().fork(at, **options))
        for verb, text, details in changes:
            fork._add_input(verb, text, **details)
        if model is not None:
            warn_if_costly("Finishing this run", [(model, sum(state_of(fork).turns_left().values()))])
        return fork

    def progress(self, rounds: Collection[int] | None = None) -> "pd.DataFrame":
        """What the nodes would answer after each round, and its score. This run is not changed.

        Each round is asked on a fork, at one call for each node, and only once. A recording has the answers
        of the rounds that were asked before it was made, and any other round is left empty.
        """
        wanted = range(self.round + 1) if rounds is None else rounds
        if not isinstance(wanted, Collection):
            raise UsageError(f"progress takes a list of rounds, such as [1, 2], not {rounds!r}.")
        ends, known = {round: self._end_of(round) for round in wanted}, outcomes(self)
        if unknown := len(ends.keys() - known.keys()):
            context = _context_of(self)
            context.require_whole()
            warn_if_costly(
                "Asking", ((context.driver.model_for(node), unknown) for node in state_of(self).graph)
            )
        rows = []
        for round, at in ends.items():
            run_id, outcome = known.get(round) or self._ask_after(round, at)
            verdict = outcome.get("verdict", {})
            scores = {name: verdict.get(name) for name in ("published", "valid")}
            rows.append({"round": round, **scores, "answers": outcome.get("answers"), "run": run_id})
        if unrecorded := [str(row["round"]) for row in rows if row["answers"] is None]:
            warnings.warn(
                f"The recording has no answers after round {', '.join(unrecorded)}, as the recorded model "
                "was not asked for them. To ask another model: run.fork(model=...).progress().",
                stacklevel=2,
            )
        return frame(_PROGRESS, rows).set_index("round")

    def plot(self, round: int | None = None) -> "Figure":
        """The graph after a round, by default the latest, coloured by the answers given then."""
        from agentkernel.network.plot import draw

        round = self.round if round is None else whole("round", round, 0, self.round)
        _, outcome = outcomes(self).get(round, ("", {}))
        return draw(graph_view(state_of(self), round, outcome))

    def _ask_after(self, round: int, at: int) -> tuple[str, Mapping[str, Any]]:
        # Not through `fork`, which would make it ak.last().
        journal = starting.fork(
            self._journal,
            at,
            hint=None,
            content=None,
            model=None,
            seed=None,
            name=_fork_name(round),
            reuse=True,
        )
        fork = NetworkRun(journal)
        if not state_of(fork).is_deciding:
            fork._add_input("decide")
        if fork.finish().status != "done" and not has_left(fork):
            raise UsageError(f"The nodes could not be asked after round {round}. {fork.reason}")
        return fork.id, state_of(fork).outcome

    def _end_of(self, round: Any) -> int:
        return state_of(self).round_ends[whole("round", round, 0, self.round)]


def state_of(run: Run) -> NetworkState:
    """The state of a network's run, for use inside the package."""
    return _context_of(run).state


def _context_of(run: Run) -> NetworkContext:
    return cast(NetworkContext, cast(Engine, run._journal.loop).run)


def outcomes(run: NetworkRun) -> dict[int, tuple[str, Mapping[str, Any]]]:
    """For each round after which the nodes have answered, the run in which they did and its outcome."""
    journal: Journal = run._journal
    state, store = state_of(run), journal.store
    places = {(_fork_name(round), at): round for round, at in enumerate(state.round_ends)}
    found = {}
    for record in store.records("parent = ?", run.id):
        if (round := places.get((record.name or "", record.forked_at or 0))) is not None:
            for row in store.database.query(_HEAD, (record.id,)):
                if outcome := Encoder(store.database, store.chunks).decode(row).details.get("outcome"):
                    found[round] = record.id, outcome
    return found | ({run.round: (run.id, state.outcome)} if state.outcome else {})


def _fork_name(round: int) -> str:
    return f"answers after round {round}"


def _changes(edit: Any, remove: Any) -> list[Intervention]:
    edit = {} if edit is None else edit
    if not isinstance(edit, Mapping) or not all(
        isinstance(pair, tuple) and len(pair) == 2 and isinstance(text, str | None)
        for pair, text in edit.items()
    ):
        raise UsageError('edit maps a sender and a receiver to a text: edit={("Ada", "Bo"): "I pick 1."}.')
    removed = [] if remove is None else remove if isinstance(remove, list | set) else [remove]
    return [
        *(
            ("edit", well_formed(text or "").strip(), {"sender": str(sender), "receiver": str(receiver)})
            for (sender, receiver), text in edit.items()
        ),
        *(("remove", name, {}) for name in sorted(map(str, removed))),
    ]
