"""A real model on 12 short tasks: the flat baseline against the full system. Run it again to resume.

python -m benchmarks.workday [--model SPEC] [--workspace FOLDER] [--tasks N] [--only flat|full]

Both have the same worker: one round, one retry of failed code, and one attempt at each task.
"""

import argparse
from pathlib import Path

import pandas as pd

import agentkernel as ak
from agentkernel.models.base import Model
from agentkernel.models.specs import resolve
from agentkernel.workplace import work_tasks
from agentkernel.workplace.day.run import DayRun
from benchmarks.questions import SMOLLM2


def workday(model: Model, count: int, flat: bool) -> ak.Workday:
    agents = ["Coder", "ComputerTerminal"]
    worker = ak.Team(model, agents, ledgers=False, max_rounds=1, max_retries=1)
    analyst = ak.Employee("analyst", objectives=["Finish every task."], services=(), worker=worker)
    return ak.Workday(None, [analyst], work_tasks(count, short=True), flat=flat, max_attempts=1)


def finished(driver: ak.Workday, name: str, workspace: Path) -> DayRun:
    """Each step is stored as it ends, so a run that was stopped goes on from its last."""
    stored = ak.runs(workspace).query("name == @name")
    if len(stored):
        day = ak.load(stored["id"].iloc[-1], driver=driver, workspace=workspace)
    else:
        day = driver.start(workspace=workspace, seed=0, name=name)

    def report(news: object) -> None:
        if isinstance(news, ak.Step) and news.kind == "result":
            print(f"{name}: {news.content[:100]!r}", flush=True)

    with day.watch(report):
        while day.finish().status == "waiting":
            day.deny("Nobody is here to approve it.")
    if day.status == "failed":
        raise SystemExit(f"{name} stopped, and the same command goes on with it. {day.reason}")
    return day


def measures(day: DayRun) -> dict[str, object]:
    board, calls = day.board, day.calls
    return {
        "completed": int((day.judge()["artifacts"] == 1).sum()),
        "tasks": len(board),
        "set aside": int((board["status"] == "set aside").sum()),
        "blocked": int((board["status"] == "blocked").sum()),
        "calls": len(calls),
        "tokens in": int(calls["tokens_in"].sum()),
        "tokens out": int(calls["tokens_out"].sum()),
        "largest request": int(calls["tokens_in"].max()),
        "seconds": round(day.steps["seconds"].sum()),
        "run": day.id,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=SMOLLM2)
    parser.add_argument("--workspace", default=".", type=Path, help="where the runs are stored")
    parser.add_argument("--tasks", default=12, type=int)
    parser.add_argument("--only", choices=["flat", "full"])
    options = parser.parse_args()
    options.workspace.mkdir(parents=True, exist_ok=True)
    model, rows = resolve(options.model), {}
    for system in [options.only] if options.only else ["full", "flat"]:
        name = f"{system}, {options.tasks} tasks, {options.model}"
        driver = workday(model, options.tasks, flat=system == "flat")
        rows[system] = measures(finished(driver, name, options.workspace))
    print(f"\n{model.name}\n{pd.DataFrame(rows).to_string()}")


if __name__ == "__main__":
    main()
