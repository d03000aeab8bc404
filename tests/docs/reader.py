"""Runs pages as a reader would. Each gets a fork of this process, so that the imports are paid for once.

It reads lines of JSON, `[PAGE, FOLDER]`, and answers each with an exit code. FOLDER/log has the output.
"""

import doctest
import faulthandler
import gc
import json
import os
import re
import sys
from functools import cache
from importlib import import_module
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

import agentkernel as ak
from agentkernel.cli import run_command
from tests.docs import scene
from tests.docs.pages import Page

_INSTALLS = re.compile(r"^\s*(!|%(pip|conda|mamba|uv)\b|%%(bash|sh)\b)", re.MULTILINE)
_MAX_SECONDS = 170
# Not markitdown: a fork of a process that has it aborts as it ends.
_PRELOADED = (
    *(
        "agentkernel.api",
        "agentkernel.notebook.magics.extension",
        "anywidget",
        "dulwich.repo",
        "flask",
        "jinja2",
    ),
    *("matplotlib.figure", "nbformat", "networkx", "pandas"),
)


class Failure(Exception):
    pass


def read(page, folder):
    examples = page.examples
    variables = scene.set_up(folder, sandbox=any("sandbox" in block.text for block in examples))
    config = Config(HistoryManager={"hist_file": ":memory:"})
    shell = InteractiveShell.instance(config=config, user_ns=variables)
    printed = ""
    for block in examples:
        try:
            printed = follow(block, shell, printed)
            check_runs(shell.user_ns)
        except Failure as failure:
            sys.exit(f"{page.path.name}, line {block.line}: {failure}")


def follow(block, shell, printed):
    """Do what a block says, and return what it prints."""
    if block.file:
        Path(block.file).parent.mkdir(parents=True, exist_ok=True)
        Path(block.file).write_text(block.text, "utf-8")
        return ""
    if block.language == "output":
        if not doctest.OutputChecker().check_output(block.text, printed, doctest.ELLIPSIS):
            raise Failure(f"it printed this instead:\n{printed}")
        return ""
    if block.language == "sh":
        return "".join(map(command, block.commands))
    if _INSTALLS.search(block.text):
        raise Failure("it starts a program, so it needs <!-- not run: REASON --> before it.")
    with capture_output() as captured:
        result = shell.run_cell(block.text, store_history=True)
    print(captured.stdout, captured.stderr, flush=True)
    if not result.success:
        raise Failure(f"it raised {result.error_before_exec or result.error_in_exec!r}")
    return captured.stdout.partition(f"Out[{result.execution_count}]")[0]


def command(words):
    outcome = run_command(words)
    if outcome.code:
        raise Failure(f"{words[0]} ended with code {outcome.code}. {outcome.text} {outcome.note}")
    return f"{outcome.text}\n"


def check_runs(variables):
    """A run, an action or a trial that goes wrong raises nothing."""
    for stored in ak.runs().itertuples():
        check_run(stored.id, stored.steps)
    for value in list(variables.values()):
        if isinstance(value, ak.Results) and value.df.error.notna().any():
            raise Failure(f"a trial went wrong. {value.df.error.dropna().iloc[0]}")


@cache
def check_run(run_id, _length):
    run = ak.load(run_id)
    if run.status in ("failed", "gave_up"):
        raise Failure(f"a run ended as {run.status}. {run.reason}")
    for step in run:
        if not step.ok and step.status != "waiting" and "faults" not in step.data:
            raise Failure(f"a step went wrong. {step.content}")


def main():
    gc.disable()
    for module in _PRELOADED:
        import_module(module)
    gc.freeze()  # or each fork would copy all of that by looking at it
    gc.enable()
    for line in sys.stdin:
        page, folder = map(Path, json.loads(line))
        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
            continue
        log = os.open(folder / "log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        for opened, standard in ((os.open(os.devnull, os.O_RDONLY), 0), (log, 1), (log, 2)):
            os.dup2(opened, standard)
        faulthandler.dump_traceback_later(_MAX_SECONDS, exit=True)
        read(Page(page), folder)
        return  # and not os._exit, so that browsers and sandboxes are closed


if __name__ == "__main__":
    main()
