"""Implements the magics, as thin wrappers that call the Python interface and display the run."""

import keyword
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from agentkernel import stored
from agentkernel.core.errors import UsageError
from agentkernel.core.run import Run, last, set_last
from agentkernel.engine.notebook_context import NotebookContext
from agentkernel.engine.place import following
from agentkernel.memory import Memory
from agentkernel.models.specs import resolve, set_default
from agentkernel.notebook.display import show_work
from agentkernel.notebook.export.effective_steps import working_code
from agentkernel.notebook.magics import driver_flags
from agentkernel.notebook.magics.arguments import HELP, SAMPLING_FLAGS, TEAM_FLAGS, refuse, sampling_of
from agentkernel.notebook.magics.conversation import conversation_above, note_run
from agentkernel.notebook.proposals.accepting import accept
from agentkernel.team import recall
from agentkernel.team.team import Team


class MagicCommands:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._variables: dict[str, Any] = shell.user_ns

    def run_cell(self, flags: Namespace, body: str) -> None:
        self._check_name(flags.name)
        if flags.resume is not None:
            refuse(flags, "--continue", *TEAM_FLAGS, "team", "best_of", "model", "seed", "fork", "at")
            refuse(flags, "--continue", *SAMPLING_FLAGS)
            run = set_last(self._run(flags.resume))
            first = len(run)
            with following([] if flags.alone else conversation_above(without=run)):
                run.say(body).reuse = not flags.fresh
            note_run(run, first)
        elif flags.fork:
            refuse(flags, "--fork", *TEAM_FLAGS, "team", "best_of", "alone")
            run = self._fork(self._run(flags.fork), flags, body.strip() or None, reuse=not flags.fresh)
            first = len(run) - 1
            note_run(run, first)
        else:
            refuse(flags, "a new task", "at")
            driver = driver_flags.with_tries(self._driver(flags).with_sampling(sampling_of(flags)), flags)
            with following([] if flags.alone else conversation_above()):
                run = driver.start(body, seed=flags.seed, name=flags.name, reuse=not flags.fresh)
            note_run(run, 0)
            first = 1
        for line in recall.lines(run[-1]):
            print(line)
        self._continue(run, run.step if flags.step else run.finish, first, flags.name)

    def run_command(self, command: Namespace) -> Any:
        match command.verb:
            case "help":
                print(HELP)
            case "runs":
                return stored.runs()
            case "memory":
                return self._memory(command.file).df
            case "model":
                if command.spec:
                    set_default(None if command.spec == "default" else command.spec)
                print(f"The default model is {resolve().name}.")
            case "context":
                with following(conversation_above()):
                    print(Team().preview(" ".join(command.words)))
            case "cell":
                with following(conversation_above()):
                    print(NotebookContext.of_namespace(None, Team(), "").read_cells(" ".join(command.words)))
            case "checkout" | "undo" | "recover":
                return getattr(self._run(command.target or command.run), command.verb)(force=command.force)
            case "accept":
                accept(self._shell, self._run(command.run), command.number)
            case "paste":
                self._shell.set_next_input(working_code(self._run(command.target or command.run)))
            case "fork":
                self._check_name(command.name)
                fork = self._fork(self._run(command.run), command, None, reuse=True)
                self._continue(fork, lambda: None, len(fork) - 1, command.name)
            case _:
                self._step(self._run(command.run), command)
        return None

    def _step(self, run: Run, command: Namespace) -> None:
        first = len(run)
        if command.verb == "approve":
            run.approve()
        elif command.verb == "deny":
            run.deny(" ".join(command.words))
        elif command.verb == "extend":
            run.extend(rounds=command.count)
        self._continue(
            run, (lambda: run.step(command.count)) if command.verb == "step" else run.finish, first
        )

    def _continue(self, run: Run, work: Callable[[], object], first: int, name: str | None = None) -> None:
        bound = {name: run} if name else {}
        self._variables.update(bound)
        try:
            show_work(run, first, work, may_block=work == run.finish)
        finally:
            self._variables.update(bound)  # the team's code may have used the name

    def _fork(self, parent: Run, flags: Namespace, hint: str | None, reuse: bool) -> Run:
        return parent.fork(
            flags.at,
            hint=hint,
            model=flags.model,
            sampling=sampling_of(flags),
            seed=flags.seed,
            name=flags.name,
            reuse=reuse,
        )

    def _driver(self, flags: Namespace) -> Any:
        if flags.team:
            refuse(flags, "--team", *TEAM_FLAGS)
            return driver_flags.own(self._variables.get(flags.team), flags)
        if isinstance(flags.memory, str):
            flags.memory = self._memory(flags.memory)
        return driver_flags.built_in(flags, flags.model, None, "%agent help")

    def _memory(self, name: str | None) -> Memory:
        if name is None or not name.isidentifier():
            return Memory(name)
        if isinstance(memory := self._variables.get(name), Memory):
            return memory
        raise UsageError(f"{name} is not a variable that holds an ak.Memory. For a file, write {name}.db.")

    def _run(self, name: str | None) -> Run:
        if not name:
            return last()
        if isinstance(run := self._variables.get(name), Run):
            return run
        raise UsageError(f"{name} is not a variable that holds a run. %%agent --as NAME makes one.")

    def _check_name(self, name: str | None) -> None:
        if name is None:
            return
        if not name.isidentifier() or keyword.iskeyword(name):
            raise UsageError(f"--as takes a name for a variable, which {name!r} is not.")
        if not isinstance(self._variables.get(name), Run | None):
            raise UsageError(f"--as {name} would overwrite your variable {name}. Choose another name.")
