"""Tasks of 25 actions under injected faults, with healing on and off.

python -m benchmarks.healing [--scale 0.1] [--first-seed 1000]

The model is a script, so this measures the loop's recovery and says nothing about a real model's.

No job can be repeated without changing the outcome, and each needs a number that the one before it printed. A
trial is completed if it ends exactly right with no help. It needed a person if it stopped and was set going
again. Damage is any variable or file that is wrong in the end.
"""

import argparse
import copy
import random
import re
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scipy.stats import binomtest

import agentkernel as ak

ACTIONS = 25
MAX_HELP = 100
ARMS = [(0.02, True, 400), (0.10, True, 200), (0.02, False, 50), (0.10, False, 50)]
"""Rate, healing and trials. With no failure, it takes 368 trials to put the interval above 99%."""

# Doing any of these twice, or in part and then whole, leaves a different outcome.
JOBS = {
    "log": "entries.append(AMOUNT)\nstock['logged'] += 1",
    "move": "stock['shop'] -= AMOUNT\nstock['depot'] += AMOUNT",
    "bill": "with open('bills.txt', 'a') as out:\n    out.write('AMOUNT\\n')\ndel out\nstock['billed'] += 1",
    "bank": "bank = Path('bank.txt')\nbank.write_text(str(int(bank.read_text()) + AMOUNT))\ndel bank",
    "file": "Path(f'slip{stock[\"filed\"]}.txt').write_text('AMOUNT')\nstock['filed'] += 1",
}
SHOW = "print('code', (sum(entries) + stock['depot'] + stock['billed'] + stock['filed']) % 89 + 10)"
VARIABLES = {"entries": [3], "stock": {"shop": 5000, "depot": 0, "logged": 0, "billed": 0, "filed": 0}}
FILES = {"bills.txt": "7\n", "bank.txt": "100"}


def task_text(jobs: list[str]) -> str:
    return (
        "Do these jobs on entries and stock, once each and in order. The amount of each job is the code "
        f"that the job before it showed, and the first is 10. Jobs: {' '.join(jobs)}"
    )


def expected(jobs: list[str]) -> dict[str, Any]:
    """The variables and files that the jobs should leave, worked out without the team or its code."""
    state: dict[str, Any] = copy.deepcopy(VARIABLES) | FILES
    entries, stock, amount = state["entries"], state["stock"], 10
    for job in jobs:
        if job == "log":
            entries.append(amount)
            stock["logged"] += 1
        elif job == "move":
            stock.update(shop=stock["shop"] - amount, depot=stock["depot"] + amount)
        elif job == "bill":
            state["bills.txt"] += f"{amount}\n"
            stock["billed"] += 1
        elif job == "bank":
            state["bank.txt"] = str(int(state["bank.txt"]) + amount)
        else:
            state[f"slip{stock['filed']}.txt"] = str(amount)
            stock["filed"] += 1
        amount = (sum(entries) + stock["depot"] + stock["billed"] + stock["filed"]) % 89 + 10
    return state


def clerk(request: ak.Request) -> str | dict[str, Any]:
    """A model with no memory. It repeats a job that gave an error, and looks again at an unreadable code."""
    text = "\n".join(message["content"] for message in request.messages)
    jobs = re.findall(r"Jobs: ([a-z ]+)", text)[0].split()
    # The last finished job is in the latest code that gave an output, or else in the plan's facts.
    finished = re.findall(r"# After this, (\d+) are finished[^`]*```\s*Output:\n(.*)", text)
    finished = finished or re.findall(r"given: (\d+) are finished, showing (.*)", text) or [("0", "code 10")]
    count, shown = int(finished[-1][0]), finished[-1][1]
    amount = re.fullmatch(r"code (\d+)", shown)
    goal = f"Do job {count + 1}" if amount else f"Show the code of job {count}"
    if request.purpose == "plan":
        facts = [{"kind": "given", "text": f"{count} are finished, showing {shown}"}]
        return {"facts": facts, "plan": [{"agent": "Coder", "goal": goal}]}
    if request.purpose == "progress":
        worked = re.findall(r"^(Output|Error):$", text, re.MULTILINE)[-1:] == ["Output"]
        verdict = {"done": count == len(jobs), "looping": False, "progressing": worked}
        return {"reason": f"{count} are finished.", **verdict, "next_agent": "Coder", "instruction": goal}
    if request.purpose != "code":
        return "The jobs are done."
    if amount is None:
        return f"```python\n# After this, {count} are finished\n{SHOW}\n```"
    work = JOBS[jobs[count]].replace("AMOUNT", amount[1])
    return f"```python\n# After this, {count + 1} are finished\nfrom pathlib import Path\n{work}\n{SHOW}\n```"


@dataclass(frozen=True)
class Trial:
    done: bool
    helped: int
    """How often the run stopped and a person had to set it going again."""
    damaged: int
    """Variables and files that are not as they should be in the end."""
    faults: Counter[str]

    @property
    def completed(self) -> bool:
        return self.done and not self.helped and not self.damaged


def trial(rate: float, heal: bool, seed: int) -> Trial:
    jobs = random.Random(seed).choices(list(JOBS), k=ACTIONS)
    faults = ak.Faults(rate, seed=seed, delay=0.001)
    team = ak.Team(
        ak.Scripted(clerk, 32_768),
        ["Coder", "ComputerTerminal"],
        max_rounds=2 * ACTIONS,
        heal=heal,
        faults=faults,
    )
    with tempfile.TemporaryDirectory() as folder:
        for name, text in FILES.items():
            Path(folder, name).write_text(text)
        run = team.start(task_text(jobs), namespace=copy.deepcopy(VARIABLES), workspace=folder).finish()
        helped = 0
        while run.status != "done" and helped < MAX_HELP:
            helped += 1
            if run.status == "waiting":
                run.approve()
            elif run.status == "gave_up":
                run.extend(rounds=ACTIONS)
            run.finish()
        found = {name: value for name, value in run.namespace.items() if name[0] != "_" and name != "Path"}
        found |= {path.name: path.read_text() for path in Path(folder).iterdir() if path.is_file()}
        met = Counter(kind for step in run for kind in step.data.get("faults", ()))
    right = expected(jobs)
    damaged = sum(found.get(name) != right.get(name) for name in {*found, *right})
    return Trial(run.status == "done", helped, damaged, met)


def share(outcomes: list[bool]) -> str:
    low, high = binomtest(sum(outcomes), len(outcomes)).proportion_ci()
    return f"{sum(outcomes)}/{len(outcomes)} ({low:.1%} to {high:.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of trials")
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    print("The rate is for each model call and each action. Intervals are exact, at 95%.")
    for rate, heal, count in ARMS:
        started = time.perf_counter()
        seeds = range(options.first_seed, options.first_seed + max(round(count * options.scale), 1))
        trials = [trial(rate, heal, seed) for seed in seeds]
        met = sum((each.faults for each in trials), Counter[str]())
        print(
            f"\n{rate:.0%} faults, healing {'on' if heal else 'off'} ({time.perf_counter() - started:.0f} s)",
            f"completed exactly, unaided  {share([each.completed for each in trials])}",
            f"needed a person             {share([each.helped > 0 for each in trials])}",
            f"interventions a run         {sum(each.helped for each in trials) / len(trials):.3f}",
            f"ended with damage           {share([each.damaged > 0 for each in trials])}",
            f"damaged variables or files  {sum(each.damaged for each in trials)}",
            f"faults a run                {met.total() / len(trials):.1f} {dict(sorted(met.items()))}",
            sep="\n  ",
            flush=True,
        )


if __name__ == "__main__":
    main()
