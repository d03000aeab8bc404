"""`ctx`: all that a driver's function is given."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from agentkernel.agents.base import Agent, Report
from agentkernel.agents.tools import Tools
from agentkernel.core.errors import UsageError
from agentkernel.core.run import Run
from agentkernel.core.secrets import redact
from agentkernel.core.step import USER, Step
from agentkernel.engine import roster
from agentkernel.engine.functions import agent_turns, children
from agentkernel.engine.functions.batches import in_parallel
from agentkernel.engine.functions.giving_up import give_up
from agentkernel.engine.functions.history_calls import HistoryCall
from agentkernel.engine.functions.model_calls import ModelCall, chat_messages
from agentkernel.engine.functions.operation import Operation
from agentkernel.engine.functions.run import FunctionRun
from agentkernel.engine.functions.tool_calls import ToolLoop
from agentkernel.engine.request_layout import notebook_room


@dataclass(frozen=True)
class Answer:
    """What `ctx.answer` gives, for a driver's function to return."""

    value: Any
    reason: str = ""


class Context:
    """A method that returns an `Operation` does nothing by itself: `yield` what it gives."""

    def __init__(self, run: FunctionRun) -> None:
        self._run = run
        self._read = run.state.current + 1
        self.task: str = run.state.requests[run.state.current]
        """The task. For a follow-up the function is run again, and this is the follow-up."""
        self.rng: random.Random = run.rng
        """It draws the same numbers when the function is run again."""

    @property
    def notebook(self) -> str:
        """What a team would be told of the notebook."""
        run = self._run
        limit = notebook_room(run.driver.model)
        return run.observe("notebook", lambda: redact(run.notebook_for(run.state.task).text(limit)))

    @property
    def agents(self) -> Mapping[str, Agent]:
        """The agents that `act` knows by name."""
        return dict(self._run.driver.agents)

    @property
    def tools(self) -> list[Any]:
        """Those that the driver was given as `tools=`."""
        tools = self._run.driver.agents.get(Tools.name)
        return list(tools.sources) if isinstance(tools, Tools) else []

    def ask(
        self,
        agent: str,
        prompt: str | Sequence[Mapping[str, str]],
        *,
        output: type | None = None,
        tools: Sequence[Any] | None = None,
        images: Sequence[str] = (),
        history: bool = False,
        purpose: str = "ask",
        prefill: str = "",
    ) -> Operation[Any]:
        """One model call in the name of `agent`. Gives a text, or an instance of the pydantic class `output`.

        The model is sent `prompt` alone or, with `history`, after as much of the notebook, the task and the
        steps as fits its window. It may call `tools` before it replies, and each call is a step.
        `images` are data URLs, which a text-only model is told that it cannot see. The embedded model
        starts its reply with `prefill`, and others ignore it.
        """
        if not isinstance(agent, str) or not agent.strip() or agent == USER:
            raise UsageError(f"ctx.ask takes an agent's name and then a prompt. {agent!r} is no such name.")
        if not isinstance(purpose, str) or not purpose.strip():
            raise UsageError(f'purpose takes a word, such as "vote", not {purpose!r}.')
        if output is not None and not (isinstance(output, type) and hasattr(output, "model_json_schema")):
            raise UsageError(f"output takes a pydantic class, not {output!r}.")
        if isinstance(images, str) or not all(str(url).startswith("data:image/") for url in images):
            raise UsageError('images takes a list of data URLs, such as "data:image/png;base64,...".')
        if history and not isinstance(prompt, str):
            raise UsageError("With history=True the prompt is a text, not chat messages.")
        kind = HistoryCall if history else ModelCall
        call = kind(self._run, agent, purpose, chat_messages(prompt), output, list(images), str(prefill))
        if tools:
            return Operation("ask", ToolLoop(self._run, call, Tools(tools), history).program)
        return Operation("ask", call.program, None if history else call.job)

    def execute(self, code: str) -> Operation[Report]:
        """Run Python, or the fenced blocks in a reply, with approval, snapshots and rollback as in a team."""
        if not isinstance(code, str):
            raise UsageError(f"ctx.execute takes code as a text, not {code!r}.")
        return Operation("execute", partial(agent_turns.execute, self._run, code))

    def act(self, agent: str | Agent, instruction: str) -> Operation[Report]:
        """Give an agent a turn. The report is that of the last agent that it hands off to."""
        if not isinstance(instruction, str):
            raise UsageError(f"ctx.act takes an instruction as a text, not {instruction!r}.")
        name = roster.enrol(self._run.agents, agent)
        return Operation("act", partial(agent_turns.act, self._run, name, instruction))

    def parallel(self, operations: Iterable[Operation[Any]]) -> Operation[list[Any]]:
        """Gives their results in order. Each is a step, and one `run.step()` takes them all.

        Model calls overlap. Actions run one at a time, in order, while no call is under way. So does an
        `ask` with `history` or `tools`, since it reads the steps before it or acts.
        """
        is_list = isinstance(operations, Iterable) and not isinstance(operations, Operation)
        listed: list[Any] = list(operations) if is_list else [None]
        if not all(isinstance(each, Operation) for each in listed):
            raise UsageError("ctx.parallel takes a list of what ctx.ask, execute or act gives, not yielded.")
        return Operation("parallel", partial(in_parallel, self._run, listed), parts=listed)

    def give_up(self, reason: str, found: str = "") -> Operation[int]:
        """End the run as `gave_up`, because of `reason`. After `run.extend(rounds=n)` it gives `n`."""
        if not isinstance(reason, str) or not reason.strip():
            raise UsageError(f'ctx.give_up takes a reason, such as "nobody agreed", not {reason!r}.')
        return Operation("give_up", partial(give_up, self._run, reason.strip().rstrip("."), str(found)))

    def child(self, driver: Any, task: str, *, isolated: bool = True) -> Operation[Run]:
        """Run another driver on `task`, and give its finished run. Its steps and cost count in this one.

        An isolated child works in its own copy of the variables and files, and any other in this run's.

        A child that leaves `ask` or `share` at the default takes its parent's, except `ask="never"`. If its
        function raises or its model cannot be reached, the parent fails. It plays a recording, but reuses no
        replies from an earlier run. An isolated child needs snapshots.

        The finished child can only be read. Its `namespace` and `workspace` are a copy from its last
        snapshot, which `close()` removes. A loaded run needs `driver=` to start a child that is not a team
        or a function, such as a network.
        """
        if not isinstance(task, str) or not task.strip():
            raise UsageError(f"ctx.child takes a driver and then a task in words, not {task!r}.")
        checked = children.checked_driver(self._run, driver, isolated)
        return Operation("child", partial(children.child, self._run, checked, task.strip(), bool(isolated)))

    def adopt(self, child: Run) -> Operation[Step]:
        """Bring what an isolated child changed into this run's variables and files, as one action.

        Whatever has changed here since the child began is left as it is. The step then names it, and is not
        `ok`.
        """
        return Operation("adopt", partial(children.adopt, self._run, child))

    def once(self, compute: Callable[[], Any]) -> Any:
        """The result of `compute()`, as JSON. It is stored, so a fork or a resumed run skips the call.

        Secrets in it are hidden from the first, as a replay could not give them.
        """
        from pydantic_core import to_jsonable_python

        return self._run.once(lambda: redact(to_jsonable_python(compute(), fallback=_plain)))

    def answer(self, value: Any, *, reason: str) -> Answer:
        """Return this in place of a bare answer, to set `run.reason` too."""
        return Answer(value, str(reason))

    def messages(self) -> list[str]:
        """What the user has said since this was last called."""
        said = self._run.state.requests[self._read :]
        self._read += len(said)
        self._run.mark_messages_read()
        return said

    def record(self, table: str, /, **row: Any) -> None:
        """Add a row to `run.table(table)`. It is stored with the next step, as JSON."""
        from pydantic_core import to_jsonable_python

        if not isinstance(table, str) or not table.strip():
            raise UsageError(f"ctx.record takes a table's name and then its columns, not {table!r}.")
        self._run.rows.append((table, to_jsonable_python(row, fallback=_plain)))


def _plain(value: Any) -> Any:
    if isinstance(value, Operation):
        str(value)  # raises, and says that it must be yielded
    if hasattr(value, "tolist"):
        return value.tolist()
    raise UsageError(
        f"What is stored must be JSON data, such as texts and numbers, not a {type(value).__name__}."
    )
