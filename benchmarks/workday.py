"""Workdays: a real model on short tasks, or a script on the long ones.

python -m benchmarks.workday [--model SPEC] [--workspace FOLDER] [--tasks N] [--only flat|full]

The flat baseline against the full system. Both have the same worker: one round, one retry of failed code,
and one attempt at each task. Run it again to resume.

python -m benchmarks.workday --long [LOAD ...] [--seed N] [--only sensible|perverse]

The long tasks' actions, what the order of work does to the score, and the size of the requests.
The script does each task rightly, the most urgent first or the least. It says nothing about a model.
"""

import argparse
import re
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

import agentkernel as ak
from agentkernel.models.base import Model, Request, message_text
from agentkernel.models.specs import resolve
from agentkernel.workplace import rehearsal, work_tasks
from agentkernel.workplace.day.run import DayRun
from benchmarks.questions import SMOLLM3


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


def least_urgent_first(request: Request) -> Any:
    reply: Any = rehearsal().function(request)
    if request.purpose != "agenda":
        return reply
    listed = re.findall(r"^(T\d+): .*\(priority (\d)", message_text(request.messages[-1]), re.MULTILINE)
    return reply | {"tasks": [name for name, _ in sorted(listed, key=lambda pair: -int(pair[1]))]}


def shape(load: int, seed: int, order: str) -> dict[str, object]:
    model = ak.Scripted(least_urgent_first if order == "perverse" else rehearsal().function, 128_000)
    with tempfile.TemporaryDirectory() as folder:
        day = ak.Workday(tasks=work_tasks(load, seed), model=model).start(workspace=folder).finish()
        board, steps, calls = day.board, day.steps, day.calls
        day.close()
    is_done, is_own = board["status"] == "done", calls["agent"] == "analyst"
    actions = steps[steps["kind"].isin(["tool", "execute"])].groupby("task").size()
    actions = actions[board.index[is_done & (board["attempts"] == 1)]]
    return {
        "score": f"{day.score:.2f}",
        "done": int(is_done.sum()),
        "on time": int((is_done & ~board["late"]).sum()),
        "missed": int((board["status"] == "missed").sum()),
        "failed attempts": int((~steps.query("kind == 'result'")["ok"]).sum()),
        "actions: least, median, most": f"{actions.min()}, {actions.median():g}, {actions.max()}",
        "largest request of the employee": int(calls["tokens_in"][is_own].max()),
        "largest request of a worker": int(calls["tokens_in"][~is_own].max()),
        "steps": len(steps),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=SMOLLM3)
    parser.add_argument("--workspace", default=".", type=Path, help="where the runs are stored")
    parser.add_argument("--tasks", default=12, type=int)
    parser.add_argument("--only", choices=["flat", "full", "sensible", "perverse"])
    parser.add_argument("--long", nargs="*", type=int, metavar="LOAD", help="by default 46 and 460")
    parser.add_argument("--seed", default=0, type=int)
    options = parser.parse_args()
    if options.only and (options.long is None) != (options.only in ("flat", "full")):
        parser.error("--only takes sensible or perverse with --long, and flat or full without it")
    if options.long is not None:
        orders = [options.only] if options.only else ["sensible", "perverse"]
        days = {(load, o): shape(load, options.seed, o) for load in options.long or (46, 460) for o in orders}
        print(pd.DataFrame(days).to_string())
        return
    options.workspace.mkdir(parents=True, exist_ok=True)
    model, rows = resolve(options.model), {}
    for system in [options.only] if options.only else ["full", "flat"]:
        name = f"{system}, {options.tasks} tasks, {options.model}"
        driver = workday(model, options.tasks, flat=system == "flat")
        rows[system] = measures(finished(driver, name, options.workspace))
    print(f"\n{model.name}\n{pd.DataFrame(rows).to_string()}")


if __name__ == "__main__":
    main()
