"""A real model on 20 similar data tasks, with experience on and off. Run it again to resume.

python -m benchmarks.experience [--model SPEC] [--workspace FOLDER]

Four shapes of question take turns, five times each, in a fixed order. Memory starts empty, and learns
only from a trial that scored 1, so no task ever sees its own solution. A task has one seed for both teams.
"""

import argparse
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import agentkernel as ak
from agentkernel.core.store.store import store_folder
from benchmarks.question_sets import Question
from benchmarks.questions import SMOLLM3, is_right

ROWS = 400

# Each shape's wording and solution, and what its five tasks put in them.
SHAPES: dict[str, tuple[str, Callable[..., Any], str]] = {
    "share": (
        "What percentage of {} plots have {} above {}?",
        lambda df, crop, column, least: 100 * (df.loc[df.crop == crop, column] > int(least)).mean(),
        "rye rain 600, oats area 12, flax cost 900, peas rain 450, rye harvest 30",
    ),
    "gap": (
        "By how much does the mean {} of {} plots exceed that of {} plots?",
        lambda df, column, a, b: df.loc[df.soil == a, column].mean() - df.loc[df.soil == b, column].mean(),
        "harvest loam sand, cost clay sand, rain clay loam, area loam sand, cost loam sand",
    ),
    "ratio": (
        "What is the total {} divided by the total {} for {} plots?",
        lambda df, a, b, crop: df.loc[df.crop == crop, a].sum() / df.loc[df.crop == crop, b].sum(),
        "cost area oats, harvest area peas, cost harvest rye, rain area flax, cost area peas",
    ),
    "top": (
        "What is the mean {} of the {} plots with the highest {}?",
        lambda df, a, count, b: df.nlargest(int(count), b)[a].mean(),
        "cost 10 harvest, area 5 rain, harvest 20 area, rain 8 cost, area 15 harvest",
    ),
}


def table() -> pd.DataFrame:
    random = np.random.default_rng(0)
    soil = random.integers(0, 3, ROWS)
    return pd.DataFrame(
        {
            "crop": random.choice(["rye", "oats", "flax", "peas"], ROWS),
            "soil": np.array(["sand", "loam", "clay"])[soil],
            "area": (random.gamma(5, 2, ROWS) + 2 * soil).round(2),
            "rain": (random.normal(500, 110, ROWS) + 60 * soil).round(1),
            "cost": (random.gamma(6, 120, ROWS) + 150 * soil).round(2),
            "harvest": (random.gamma(6, 4, ROWS) + 6 * soil).round(2),
        }
    )


def task(shape: str, turn: int, frame: pd.DataFrame) -> ak.Task:
    wording, solve, fillings = SHAPES[shape]
    words = fillings.split(", ")[turn].split()
    expected = float(solve(frame, *words))
    question = Question(shape, "plots", wording.format(*words), lambda _: expected)
    tags = {"shape": shape}
    scorer = partial(_score, question)
    return ak.Task(
        f"{shape}-{turn + 1}", question.text, expected, inputs={"df": frame}, scorer=scorer, tags=tags
    )


def _score(question: Question, answer: str) -> bool:
    return is_right(question, pd.DataFrame(), answer or "")


def measure(model: Any, workspace: Path) -> ak.Results:
    # The memory goes with the store that holds the finished trials, so both resume or both start empty.
    name = "experience-" + re.sub(r"\W+", "-", model if isinstance(model, str) else model.name)
    memory = ak.Memory(store_folder(workspace) / f"{name}.db", shared=True)
    finished = set(ak.runs(workspace, trials=True).id)
    if unfinished := [record.id for record in memory.records() if record.run not in finished]:
        memory.erase(unfinished)  # cut off between learning and being recorded: it is run again

    def team(memory: ak.Memory | None) -> ak.Team:
        return ak.Team(model, ["Coder", "ComputerTerminal"], max_rounds=2, max_retries=1, memory=memory)

    frame = table()
    tasks = [task(shape, turn, frame) for turn in range(5) for shape in SHAPES]
    teams = {"off": team(None), "on": team(memory)}
    results = ak.evaluate(tasks, teams, workers=1, name=name, timeout=900, workspace=workspace)
    df = results.df
    if memory.df.empty and len(df.query("team == 'on' and score == 1 and status == 'done'")):
        raise SystemExit("Trials passed, but memory learnt nothing, so the two teams were the same.")
    df["recalled"] = [isinstance(id, str) and "recalled" in results.run(id)[0].data for id in df.run_id]
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=SMOLLM3)
    parser.add_argument(
        "--workspace", default=".", type=Path, help="where the runs and the memory are stored"
    )
    options = parser.parse_args()

    results = measure(options.model, options.workspace)
    print(results.summary().T.to_string(), end="\n\n")
    print(results.compare().to_string(), end="\n\n")
    print(results.summary(by="shape")[["tasks", "score", "low", "high"]].to_string(), end="\n\n")
    print(f"An experience was offered on {results.df.recalled.sum()} of {results.df.task.nunique()} tasks.")


if __name__ == "__main__":
    main()
