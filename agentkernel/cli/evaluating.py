"""`agentkernel eval`."""

import inspect
import json
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agentkernel.cli import choices
from agentkernel.cli.outcome import Exit, Outcome, rows
from agentkernel.core.errors import UsageError
from agentkernel.core.text import counted
from agentkernel.evals import benchmarks
from agentkernel.evals.results import Results
from agentkernel.evals.runner import Interrupted, evaluate
from agentkernel.evals.statistics import ROUNDING
from agentkernel.evals.task import Task
from agentkernel.evals.task_files import read_tasks
from agentkernel.notebook.arguments import refuse, team_options
from agentkernel.team.team import Team


def execute(flags: Namespace) -> Outcome:
    if flags.no_sandbox:
        refuse(flags, "--no-sandbox", "sandbox", see=choices.HELP)
    if flags.limit is not None and flags.limit < 1:
        raise UsageError(f"--limit is a number of tasks, 1 or more, not {flags.limit}.")
    if flags.min_score is not None and not 0 <= flags.min_score <= 1:
        raise UsageError(f"--min-score is a number from 0 to 1, not {flags.min_score:g}.")
    out = flags.out and choices.new_file(flags.out, (".csv", ".parquet"), flags.overwrite)
    passed_on = ("repeats", "workers", "name", "seed", "timeout", "requests_per_minute", "workspace")
    try:
        results = evaluate(
            _tasks(flags)[: flags.limit],
            _teams(flags),
            **{name: getattr(flags, name) for name in passed_on},
            total_budget=choices.budget(flags),
            sandbox=False if flags.no_sandbox else None,
            redo="errors" if flags.redo == "errors" else bool(flags.redo),
            progress=not flags.quiet,
        )
    except Interrupted as interrupt:
        results = interrupt.results
        ended = counted(int((results.df["status"] != "skipped").sum()), "finished trial")
        how = f"The same command{' without --redo' * bool(flags.redo)} goes on from there."
        return _outcome(results, Exit.INTERRUPTED, f"Interrupted. The store has the {ended}. {how}")
    if out:
        results.to_csv(out) if out.suffix.lower() == ".csv" else results.to_parquet(out)
    return _outcome(results, *_verdict(results, flags.min_score))


def _tasks(flags: Namespace) -> list[Task]:
    loaders = {name: getattr(benchmarks, name) for name in benchmarks.__all__ if name.islower()}
    load: Callable[..., list[Task]]
    if Path(flags.source).expanduser().is_file():
        load, places = read_tasks, [flags.source]
        if flags.folder:
            raise UsageError(
                f"{flags.source} is a task file, so it takes no folder. Leave out {flags.folder}."
            )
    elif flags.source.lower() in loaders:
        load, places = loaders[flags.source.lower()], [flags.folder] if flags.folder else []
    else:
        raise UsageError(f"{flags.source} is neither a file nor a benchmark: {', '.join(loaders)}.")
    options, signature = dict(map(_option, flags.option)), inspect.signature(load)
    try:
        signature.bind(*places, **options)
    except TypeError as error:
        takes = ", ".join(name for name in signature.parameters if name != "source")
        raise UsageError(
            f"{flags.source}: {error}. It takes: {takes}. See agentkernel eval --help."
        ) from None
    return load(*places, **options)


def _option(text: str) -> tuple[str, Any]:
    key, is_pair, value = text.partition("=")
    if not is_pair:
        raise UsageError(f"--option takes KEY=VALUE, not {text!r}.")
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value


def _teams(flags: Namespace) -> Any:
    if not flags.team:
        teams = [(spec, Team(spec, **team_options(flags, flags.workspace))) for spec in flags.model or [None]]
        return {spec or getattr(team.model, "spec", None) or "team": team for spec, team in teams}
    own = choices.own_team(flags)
    if flags.model and not hasattr(own, "with_model"):
        raise UsageError(f"--model goes with one team, and {flags.team} is a {type(own).__name__}.")
    return {spec: own.with_model(spec) for spec in flags.model} if flags.model else own


def _verdict(results: Results, least: float | None) -> tuple[Exit, str]:
    """A trial that ran out of time or rounds is a result. One that broke is not."""
    df = results.df
    if broken := int(df["status"].isin(["crashed", "failed"]).sum()):
        return Exit.ERROR, f"{counted(broken, 'trial')} broke. --redo errors runs them again."
    if len(skipped := df[df["status"] == "skipped"]):
        return Exit.FELL_SHORT, f"{counted(len(skipped), 'trial')} did not run. {skipped['error'].iloc[0]}"
    means = results.summary()["score"]
    if least is not None and len(low := means[~(means >= least - ROUNDING)]):
        return Exit.FELL_SHORT, f"Below --min-score {least:g}: {', '.join(map(str, low.index))}."
    return Exit.OK, ""


def _outcome(results: Results, code: Exit, note: str) -> Outcome:
    data = {"summary": rows(results.summary().reset_index()), "trials": rows(results.df)}
    return Outcome(code, data, repr(results), note)
