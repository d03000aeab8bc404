"""A real model on AgentsNet's smallest graphs, beside random answers and the classical algorithms.

    python -m benchmarks.agentsnet --model local --instances 2

Finished trials are kept in --workspace, so the same command goes on after an interruption, and one with
more families or instances runs only what is new. --so-far prints what there is, and calls no model.
"""

import argparse
from pathlib import Path

import pandas as pd

import agentkernel as ak
from agentkernel.evals.benchmarks.agentsnet_tasks import agentsnet
from agentkernel.network import aggregate
from agentkernel.network.graphs import FAMILIES
from agentkernel.network.problems import PROBLEMS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="local", help="a model spec")
    parser.add_argument("--problems", nargs="+", default=list(PROBLEMS), choices=list(PROBLEMS))
    parser.add_argument("--families", nargs="+", default=FAMILIES, choices=FAMILIES)
    parser.add_argument("--sizes", nargs="+", type=int, default=[4])
    parser.add_argument("--instances", type=int, default=3, help="a standard error needs 2 or more")
    parser.add_argument("--rounds", type=int, help="instead of the published number")
    parser.add_argument("--message-length", type=int, help="in characters; a small model's default is 48")
    parser.add_argument("--random-repeats", type=int, default=10)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--workspace", type=Path, default=Path())
    parser.add_argument("--so-far", action="store_true")
    options = parser.parse_args()
    options.workspace.mkdir(parents=True, exist_ok=True)

    tasks = agentsnet(options.problems, options.sizes, options.families, options.instances)
    network = ak.Network(model=options.model, rounds=options.rounds, message_length=options.message_length)
    calls = sum(network.with_inputs(task.inputs).count_calls(task.prompt) for task in tasks)
    print(f"{len(tasks)} runs on {options.model}: {calls:,} model calls before retries.", flush=True)

    def trials(name: str, driver: ak.Network, repeats: int = 1, **more: object) -> pd.DataFrame:
        where = {"name": "agentsnet", "workspace": options.workspace}
        return ak.evaluate(tasks, {name: driver}, repeats, options.workers, **where, **more).df

    table = pd.concat(
        [
            # Random answers do not depend on messages, so they need no rounds.
            trials("random", ak.Network(model="random", rounds=0), options.random_repeats),
            trials("classical", ak.Network(model="classical")),
            trials(options.model, network, total_budget=ak.Budget(seconds=0) if options.so_far else None),
        ]
    )
    report(table, options.model)


def report(table: pd.DataFrame, model: str) -> None:
    both = pd.concat([table, table.assign(problem="overall")])
    partial = both.groupby(["team", "problem"])["published"].mean().astype(float).rename("partial score")
    print(aggregate(table).join(partial).round(2).to_string())
    own = table[(table["team"] == model) & table["score"].notna()]
    if calls := own["calls"].sum():
        print(
            f"{own['model'].iloc[0]}: {len(own)} runs, {calls:,} calls, "
            f"{own['seconds'].sum() / calls:.1f} s a call, "
            f"{own['unusable_replies'].sum():.0f} unusable replies."
        )


if __name__ == "__main__":
    main()
