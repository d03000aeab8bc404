"""WebSurfer's success on MiniWoB++: python -m benchmarks.miniwob --model local

The tasks were chosen by rule before any result was seen: of the package's pages whose names begin with
click-, enter-, focus- or login-, in alphabetical order, `--tasks` at even intervals. These are the
families whose episodes are short, so the figure says nothing about the other pages.

An episode succeeds if its raw reward is exactly 1. Only WebSurfer uses the model: a script stands in for
the Orchestrator, and repeats the page's instruction until the episode ends or
`--actions` have been taken.
"""

import argparse
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import agentkernel as ak
from agentkernel.evals.tasks.launch import start_task
from agentkernel.models.specs import resolve

FAMILIES = ("click-", "enter-", "focus-", "login-")


@dataclass
class Episode:
    instruction: str
    reward: float | None
    actions: list[str]
    error: str


def chosen(count, seed):
    tasks = [task for task in ak.benchmarks.miniwob(seeds=seed) if task.id.startswith(FAMILIES)]
    count = min(count, len(tasks))
    return [tasks[index * len(tasks) // count] for index in range(count)]


def play(model, task, actions):
    def orchestrate(request):
        if request.purpose == "plan":
            return {"facts": [], "plan": [{"agent": "WebSurfer", "goal": instruction}]}
        state = {"reason": "", "done": False, "looping": False, "progressing": True}
        return {**state, "next_agent": "WebSurfer", "instruction": instruction}

    team = ak.Team(
        ak.Scripted(orchestrate),
        agents=["WebSurfer"],
        models={"WebSurfer": model},
        max_rounds=actions + 2,
        max_stalls=actions + 2,
    )
    with tempfile.TemporaryDirectory() as folder:
        run = start_task(task, team, Path(folder), seed=None)
        instruction, taken = task.inputs.instruction(run), []
        while len(taken) < actions and not task.inputs.finished(run) and run.status == "ready":
            if (step := run.step()).agent == "WebSurfer":
                taken.append(step.content.partition("\n")[0])
        reward = task.inputs.reward(run)
        run.close()
    return Episode(instruction, reward, taken, run.reason if run.status == "failed" else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", required=True, help="a model spec, such as local")
    parser.add_argument("--tasks", type=int, default=20)
    parser.add_argument("--actions", type=int, default=3, help="the most that an episode may take")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    model, tasks, started = resolve(options.model), chosen(options.tasks, options.seed), time.monotonic()
    solved = errors = 0
    for task in tasks:
        episode = play(model, task, options.actions)
        solved += episode.reward == 1
        errors += bool(episode.error)
        actions = "; ".join(episode.actions)
        print(f"{task.id:30} reward {episode.reward!s:5}", actions, episode.error, flush=True)
    print(
        f"{model.name}: {solved} of {len(tasks)} tasks, with seed {options.seed} and at most "
        f"{options.actions} actions each, in {time.monotonic() - started:.0f} s; {errors} ended in an error"
    )


if __name__ == "__main__":
    main()
