"""Store a project with one of everything, as the fixture of a format that is about to be released.

python -m tests.compatibility.making /project tests/compatibility/format-N.zip

A store names its workspace, so choose a folder whose path says nothing about you. A fixture that has been
released is never made again: that is what it is for.
"""

import json
import os
import sys
import zipfile
from pathlib import Path

import networkx as nx

import agentkernel as ak
from agentkernel.core.store.layout import RESERVE
from agentkernel.workplace import rehearsal, work_tasks
from tests.support.chat_server import ChatServer
from tests.support.scripts import DONE, Script, block, plan, program

TABLES = ("steps", "task_ledger", "progress_ledger", "calls", "changes", "messages", "board")

VALUES = """
import datetime, numpy as np, pandas as pd
frame = pd.DataFrame({
    "count": [1, 2, 3],
    "mass": [1.5, None, 3.5],
    "name": ["Ada", "Bo", "Çelik"],
    "kind": pd.Categorical(["a", "b", "a"]),
    "day": pd.date_range("2024-02-28", periods=3, tz="UTC"),
})
large = np.zeros(20_000)
view = large[5:8]
ragged = np.array([[1], "two"], dtype=object)
shared = [datetime.date(2024, 2, 29)]
holder = {"list": shared}
numbers = (n for n in range(3))
"""
DEFINITIONS = """
import functools
@functools.lru_cache
def double(n):
    return 2 * n
def adder(n):
    return lambda m: n + m
add_three = adder(3)
class Bird:
    def call(self):
        return self.name + "!"
bird = Bird()
bird.name = "Gentoo"
with open("notes.txt", "w") as file:
    file.write("written by the team")
del file
"""


# One value for each way of storing, and then an edit that leaves deltas.
ENCODED = """
import numpy as np, pandas as pd, pyarrow as pa
roots = np.sqrt(np.arange(3_000.0))
words = [f"word {n * n % 97}" for n in range(5_000)]
texts = pd.DataFrame({"arrow": pd.array(words, "string[pyarrow]"), "plain": pd.Series(words, dtype=object)})
batch = pa.record_batch([words], ["word"])
windows = np.lib.stride_tricks.sliding_window_view(np.arange(1_000), 100)[::-1]
"""
EDIT = "roots, words, texts = roots[1:].copy(), words[1:], texts.drop(0)"


def evaluate_sums(server):
    """The same call in every release, since finished trials are found by what they were asked to do."""
    os.environ["VLLM_BASE_URL"] = server.url
    tasks = [ak.Task("sum", "Add up numbers.", expected="6", inputs={"numbers": [1, 2, 3]})]
    team = ak.Team("vllm:adder", ["Coder", "ComputerTerminal"])
    return ak.evaluate(tasks, {"team": team}, repeats=2, sandbox=False, progress=False)


def tables_of(run):
    tables = {}
    for name in TABLES:
        try:
            tables[name] = json.loads(getattr(run, name).to_json(date_format="iso"))
        except (AttributeError, ak.Error):
            continue  # not every kind of run has every table
    return {"status": run.status, "answer": run.answer, "parent": run.parent, "tables": tables}


def store_everything():
    Path("notes.txt").write_text("written by the user")
    memory = ak.Memory()
    memory.add("Masses are in kilograms.")
    team = program(VALUES, DEFINITIONS).team(memory=memory, ask="never")
    run = team.start("Make one of everything", namespace={"given": 7}, name="everything").finish()
    run.fork(at=2, replace="given += 1", name="fork").step()

    program(ENCODED, EDIT).team(ask="never").start("Edit", namespace={}, name="encoded").finish()

    counter = Script(code=block("print(len(words))"), answer="There are 2.").team()
    counted = counter.start("Count words", namespace={"words": ["a", "b"]}).finish()
    counted.fork(at=1, hint="Be quick").finish()
    ak.record(counted, "recording.json")

    Script(code=block("late = 1")).team(ask="always").start("Wait", namespace={}, name="waiting").finish()
    ak.Network(nx.path_graph(["Ada", "Bo", "Cy"]), "coloring", "classical").start(name="network").step()
    ak.Workday(tasks=work_tasks(1, short=True), model=rehearsal()).start(name="workday").finish()
    with ChatServer(*[plan(), block("print(sum(numbers))"), DONE, "6"] * 2) as server:
        assert evaluate_sums(server).df.score.tolist() == [1, 1]


def main(project, fixture):
    project.mkdir(exist_ok=True)
    assert not any(project.iterdir()), f"{project} is not empty"
    os.chdir(project)
    store_everything()
    expected = {
        "python": sys.version_info[:2],
        "runs": {run_id: tables_of(ak.load(run_id)) for run_id in ak.runs().id},
        "memory": json.loads(ak.Memory().df.to_json(date_format="iso")),
    }
    Path("expected.json").write_text(json.dumps(expected))
    ak.store_size()  # which also empties the write-ahead log
    with zipfile.ZipFile(fixture, "w", zipfile.ZIP_DEFLATED) as archive:
        for folder, _, names in os.walk("."):  # a fork's links lead out of the project, and are left out
            for path in (Path(folder, name) for name in sorted(names)):
                if not path.is_symlink() and not path.name.endswith(("-shm", "-wal", RESERVE)):
                    archive.write(path)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
