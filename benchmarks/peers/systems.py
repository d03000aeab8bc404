"""smolagents' CodeAgent and AutoGen's Magentic-One, each as a bridged agent that works on the notebook."""

import asyncio
import inspect
import io
import traceback
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from typing import Any

import agentkernel as ak

Tools = Sequence[Callable[..., Any]]

# Without this, a small model prints the right value again and again, and never ends the task.
HOW_TO_END = "End your code with final_answer(result). Printing the result does not end the task."
WHERE_CODE_RUNS = "Python code runs in this notebook, with these variables already defined."


def bridged(system: str, model: ak.Model, max_rounds: int, tools: Tools = ()) -> ak.Bridge:
    """A round is one block of code, written and run. At its limit, each peer answers from its work so far."""
    solve = {"smolagents": _smolagents, "autogen": _autogen}[system]

    def agent(task: str, endpoint: Any) -> str:
        notebook = ak.Team(model).preview(task, endpoint.namespace)
        functions = [f"Function {t.__name__}{inspect.signature(t)}: {inspect.getdoc(t)}" for t in tools]
        endpoint.namespace.update({tool.__name__: tool for tool in tools})
        return solve("\n\n".join([task, notebook, *functions]), endpoint, max_rounds, tools)

    return ak.Bridge(agent, model, sampling=ak.Sampling(temperature=0), ask="never")


def _smolagents(task: str, endpoint: Any, max_rounds: int, tools: Tools) -> str:
    from smolagents import CodeAgent, LogLevel, OpenAIModel

    agent = CodeAgent(
        tools=[],
        model=OpenAIModel(endpoint.model, api_base=endpoint.base_url, api_key=endpoint.api_key),
        additional_authorized_imports=["*"],
        executor_kwargs={"additional_functions": {tool.__name__: tool for tool in tools}},
        use_structured_outputs_internally=True,
        max_steps=max_rounds + 2,  # ours retry failed code within a round
        verbosity_level=LogLevel.OFF,
    )
    # Its interpreter has variables of its own, so the notebook's are copied in, and back at the end.
    agent.state.update(_public(endpoint.namespace))
    answer = agent.run(f"{task}\n\n{WHERE_CODE_RUNS} {HOW_TO_END}")
    endpoint.namespace.update(_public(agent.python_executor.state))
    return str(answer)


def _autogen(task: str, endpoint: Any, max_rounds: int, tools: Tools) -> str:
    """Put together as AutoGen's `MagenticOne` class does it, less the two surfers."""
    from autogen_agentchat.agents import CodeExecutorAgent
    from autogen_agentchat.teams import MagenticOneGroupChat
    from autogen_core.code_executor import CodeExecutor, CodeResult
    from autogen_ext.agents.magentic_one import MagenticOneCoderAgent
    from autogen_ext.models.openai import OpenAIChatCompletionClient

    class NotebookExecutor(CodeExecutor):
        async def execute_code_blocks(self, code_blocks: Any, cancellation_token: Any) -> Any:
            return CodeResult(*_execute([block.code for block in code_blocks], endpoint.namespace))

        async def start(self) -> None: ...

        async def stop(self) -> None: ...

        async def restart(self) -> None: ...

    # With structured output, the engine holds the progress ledger to AutoGen's own schema.
    abilities = dict.fromkeys(("function_calling", "json_output", "structured_output"), True)
    client = OpenAIChatCompletionClient(
        model=endpoint.model,
        base_url=endpoint.base_url,
        api_key=endpoint.api_key,
        model_info={"family": "unknown", "vision": False, **abilities},
        add_name_prefixes=True,  # as advised for a model whose chat template leaves out who is speaking
    )
    agents = [
        MagenticOneCoderAgent("Coder", model_client=client),
        CodeExecutorAgent("ComputerTerminal", code_executor=NotebookExecutor()),
    ]
    team = MagenticOneGroupChat(agents, model_client=client, max_turns=2 * max_rounds)
    result = asyncio.run(team.run(task=f"{task}\n\n{WHERE_CODE_RUNS}"))
    return str(result.messages[-1].to_text())


def _execute(blocks: Sequence[str], namespace: dict[str, Any]) -> tuple[int, str]:
    """The exit code and the output."""
    with redirect_stdout(io.StringIO()) as printed:
        try:
            for block in blocks:
                exec(block, namespace)
        except Exception:  # noqa: BLE001  (the error is the agent's to read)
            return 1, printed.getvalue() + traceback.format_exc(limit=-2)
    return 0, printed.getvalue()


def _public(variables: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in variables.items() if not name.startswith("_")}
