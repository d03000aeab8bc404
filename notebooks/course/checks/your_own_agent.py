"""The exercises of the lesson on tools and agents. Each answer is put to work in a scripted team."""

import inspect
import re
from collections.abc import Callable
from typing import Any

import pandas as pd

import agentkernel as ak
from course.scripted_team import scripted_round, step_by

_PENGUINS = {"Biscoe": 168, "Dream": 124, "Torgersen": 52}
_MEAN_MASS = {"Adelie": 2000, "Gentoo": 7000}


def counting_tool(tool: Callable[..., Any]) -> bool | str:
    if not callable(tool):
        return "Give the function itself, with no brackets after its name. The team will call it."
    parameters = list(inspect.signature(tool).parameters)
    if len(parameters) != 1:
        return "The tool should take one argument, the island."
    if not inspect.getdoc(tool):
        return "It has no docstring, so the model is not told what it is for."

    def called_with(island: str) -> ak.Step:
        call = {"action": tool.__name__, parameters[0]: island}
        return step_by("Tools", scripted_round("Tools", "Count the penguins", call, agents=[], tools=[tool]))

    for island, count in _PENGUINS.items():
        step = called_with(island)
        if not step.ok or count not in _numbers(step.content):
            return f"{island} has {count} penguins, but the team read this:\n{step.content}"
    if (step := called_with("Atlantis")).ok:
        return (
            f"There is no such island, but the team was not told of a failure:\n{step.content}\n"
            "A tool fails by raising an exception."
        )
    return True


def weighing_agent(agent: ak.Agent) -> bool | str:
    if isinstance(agent, type):
        return f"An agent is an object, not a class: write {agent.__name__}()."
    if lacking := [name for name in ("name", "description", "act") if not hasattr(agent, name)]:
        return f"An agent has a name, a description and an act method. This has no {lacking[0]}."
    if not (isinstance(agent.description, str) and agent.description.strip(". ")):
        return "It needs a description, which is all that the Orchestrator knows of it."
    for species, mean in _MEAN_MASS.items():
        df = pd.DataFrame(
            {"species": ["Adelie"] * 3 + ["Gentoo"] * 3, "body_mass_g": [1e3, 1e3, 4e3, 6e3, 8e3, None]}
        )
        instruction = f"Weigh the {species} penguins"
        step = step_by(
            agent.name, scripted_round(agent.name, instruction, namespace={"df": df}, agents=[agent])
        )
        if not step.ok or _numbers(step.content) & set(_MEAN_MASS.values()) != {mean}:
            return (
                f"In a run with a df of its own, it was told {instruction!r}. "
                f"The mean there is {mean}, but the team read this:\n{step.content or '(nothing)'}\n"
                'Take the species from turn.instruction and the table from turn.namespace["df"], '
                "and return a text."
            )
    return True


def _numbers(text: str) -> set[float]:
    return {float(found.replace(",", "")) for found in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)}
