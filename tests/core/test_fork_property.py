"""A fork at step k is a fresh execution of steps 0 to k, and leaves its parent alone."""

import contextlib
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import agentkernel as ak
from agentkernel.core.run import journal_of
from tests.support.programs import describe, programs, random_states
from tests.support.scripts import Script, program, run_code

FILES = [
    "__import__('pathlib').Path('f{a}.txt').write_text(str(random.random()))",
    "with open('f{a}.txt', 'a') as file: file.write('{n}')\ndel file",
    "__import__('pathlib').Path('f{a}.txt').unlink(missing_ok=True)",
    "__import__('os').makedirs('d{a}/e{b}', exist_ok=True)",
    "__import__('shutil').rmtree('d{a}', ignore_errors=True)",
    "__import__('os').path.exists('f{a}.txt') and __import__('os').replace('f{a}.txt', 'f{b}.txt')",
]


def files(folder):
    paths = {path.relative_to(folder): path for path in folder.rglob("*")}
    return {
        name: path.is_file() and path.read_text()
        for name, path in paths.items()
        if name.parts[0] != ".agentkernel"
    }


def world_of(run):
    with journal_of(run).world.active():
        return describe(run.namespace), files(run.workspace), random_states()


def executed(cells):
    """With nothing of ours involved."""
    namespace = {"__name__": "__main__"}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for cell in cells:
            exec(cell, namespace)
        return describe(namespace), files(Path(folder)), random_states()


@settings(
    phases=[Phase.generate],
    max_examples=20,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(cells=programs(FILES, max_cells=5), data=st.data())
def test_a_fork_equals_a_fresh_execution(cells, data):
    k = data.draw(st.integers(1, len(cells) - 1))
    at_k, at_end = executed(cells[:k]), executed(cells)
    with tempfile.TemporaryDirectory() as folder:
        run = run_code(*cells, workspace=folder, ask="never", max_stalls=99)
        assert run.steps.ok.all()
        assert world_of(run) == at_end

        rest = Script(
            code=program(*cells[k:]).replies["code"], progress=program(*cells[k - 1 :]).replies["progress"]
        )
        fork = run.fork(3 * k, model=ak.Scripted(rest))
        assert world_of(fork) == at_k
        assert world_of(fork.finish()) == at_end
        assert world_of(run.fork(3 * k)) == at_k
        assert world_of(run) == at_end
