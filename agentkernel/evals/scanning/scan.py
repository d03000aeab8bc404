"""`scan`: one question, and a model's verdict on each of many runs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from agentkernel.core.errors import Error, SetupError, StoreError, UsageError
from agentkernel.core.prompts import Prompts
from agentkernel.core.run import Run
from agentkernel.core.text import counted
from agentkernel.core.views.tables import Columns, frame
from agentkernel.evals.scanning.agreement import agreement, comparable, reference_for
from agentkernel.evals.scanning.reader import Question, Reader
from agentkernel.evals.scanning.verdict_store import VerdictStore, identity_of
from agentkernel.evals.spending import Meter
from agentkernel.evals.trials.progress import transient_bar
from agentkernel.models.base import Model
from agentkernel.models.caller import without_advice
from agentkernel.models.specs import resolve
from agentkernel.safety.budget import Budget, OverBudget
from agentkernel.stored import Folder, load

if TYPE_CHECKING:
    import pandas as pd


_COLUMNS: Columns = {
    **dict.fromkeys(["run_id", "name", "label"], object),
    "step": "Int64",
    **dict.fromkeys(["reason", "source"], object),
    "parts": "Int64",
    "tokens": int,
    "cost": float,
    "error": object,
}


def scan(
    runs: Any,
    question: str,
    labels: Sequence[Any] | Mapping[Any, str] | None = None,
    model: str | Model | None = None,
    *,
    reference: Any = None,
    reference_step: Any = None,
    budget: Budget | None = None,
    prompts: Mapping[str, str] | Folder = None,
    redo: bool = False,
    progress: bool = True,
    workspace: Folder = None,
) -> "pd.DataFrame":
    """A row for each run, with a model's answer to `question` and the step that it rests on.

    `labels` are the possible answers, yes and no by default. Verdicts are stored, so the same call resumes.
    `reference` and `reference_step` are people's answers, to measure agreement. docs/diagnosis.md has more.

    A changed question, label, prompt, model or transcript is asked afresh. Another model behind the same name
    cannot be detected, so pass `redo=True`. Deleting a run deletes its verdicts.
    """
    if not isinstance(question, str) or not question.strip():
        raise UsageError(f"The question must be some text, not {question!r}.")
    items, meanings = _listed(runs), _meanings(labels)
    references = {
        column: reference_for(given, len(items), argument)
        for column, argument, given in (
            ("label", "reference", reference),
            ("step", "reference_step", reference_step),
        )
        if given is not None
    }
    theirs: dict[str, list[Any]] = {column: [None] * len(items) for column in references}

    def open_run(position: int) -> Run:
        if not isinstance(item := items[position], Run | str):
            raise UsageError("There is no run.")
        run = item if isinstance(item, Run) else load(item, workspace=workspace)
        for column, label_of in references.items():
            theirs[column][position] = label_of(position, run)
        return run

    asked = Question(question.strip(), {str(label): meaning for label, meaning in meanings.items()})
    reader = Reader(asked, resolve(model), Prompts(prompts), Meter(budget))
    table = verdicts(reader, len(items), open_run, progress, redo)
    as_given = {str(label): label for label in meanings}
    table["label"] = _objects(map(as_given.get, table["label"]))
    table["run_id"] = _objects(item.id if isinstance(item, Run) else item for item in items)
    for column, given in theirs.items():
        _add_agreement(table, column, given, progress)
    return table.set_axis(runs.index) if hasattr(runs, "iloc") else table


def verdicts(
    reader: Reader, count: int, open_run: Callable[[int], Run], progress: bool, redo: bool = False
) -> "pd.DataFrame":
    """A row for each of `count` runs, which are opened one at a time. A failure is its row's `error`."""
    rows = []
    with identity_of(reader.model) as identity:
        for position in transient_bar(count, "run", progress):
            row, before, calls = dict.fromkeys(_COLUMNS), reader.meter.spent, reader.meter.calls
            try:
                run = open_run(position)
                row |= {"run_id": run.id, "name": run.name}
                row |= reader.read(run, VerdictStore(run, identity, redo))
                row["source"] = f"model-labelled ({row['model']})"
            except (SetupError, StoreError):
                raise  # it would be the same for every run
            except OverBudget as limit:
                row["error"] = f"It was not read, because {limit}."
            except Error as error:
                row["error"] = without_advice(str(error))
            after = reader.meter.spent
            row["tokens"] = after.tokens - before.tokens
            row["cost"] = (
                None if after.unpriced and reader.meter.calls > calls else after.dollars - before.dollars
            )
            rows.append(row)
    return frame(_COLUMNS, rows)


def _add_agreement(table: "pd.DataFrame", column: str, given: list[Any], is_shown: bool) -> None:
    import pandas as pd

    suffix, prefix = ("", "") if column == "label" else ("_step", "step_")
    ours, theirs = ([comparable(label) for label in side] for side in (table[column], given))
    same = [None if None in pair else pair[0] == pair[1] for pair in zip(ours, theirs, strict=True)]
    table[f"reference{suffix}"] = _objects(given)
    table[f"{prefix}agrees"] = pd.array(same, dtype="boolean")
    found = table.attrs[f"{prefix}agreement"] = agreement(ours, theirs)
    if is_shown and not found["runs"]:
        print(f"No run has both a {column} and a reference{suffix}.")
    elif is_shown:
        print(
            f"The {column} agrees with the reference on {found['rate']:.0%} of "
            f"{counted(int(found['runs']), 'run')} (95% interval {found['low']:.0%} to {found['high']:.0%}; "
            f"Cohen's kappa {found['kappa']:.2f})."
        )


def _objects(values: Iterable[Any]) -> "pd.Series[Any]":
    import pandas as pd

    return pd.Series(list(values), dtype=object)


def _listed(runs: Any) -> list[Any]:
    """The runs or ids, with `None` for a gap."""
    import pandas as pd

    runs = getattr(runs, "df", runs)
    if isinstance(runs, pd.DataFrame):
        runs = runs.get("run_id", runs.get("id"))
    if isinstance(runs, Run | str):
        return [runs]
    if isinstance(runs, Iterable):
        items = list(runs)
        if all(isinstance(item, Run | str) or pd.isna(item) is True for item in items):
            return [item if isinstance(item, Run | str) else None for item in items]
    raise UsageError("scan takes runs or their ids, results, or a table with the column run_id or id.")


def _meanings(labels: Any) -> dict[Any, str]:
    labels = ("yes", "no") if labels is None else labels
    listed = list(labels) if isinstance(labels, Iterable) and not isinstance(labels, str) else []
    distinct = {comparable(label) for label in listed} - {None}
    if len(distinct) < max(len(listed), 2) or not all(isinstance(x, str | int | float) for x in listed):
        raise UsageError(
            f"labels takes two or more different answers, or a dict of their meanings, not {labels!r}."
        )
    if isinstance(labels, Mapping):
        return {label: str(meaning or "") for label, meaning in labels.items()}
    return dict.fromkeys(sorted(listed, key=str) if isinstance(labels, set | frozenset) else listed, "")
