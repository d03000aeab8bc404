"""A stand-in for the Coder, for a lesson whose instructions no recording could foresee."""

import re

import agentkernel as ak

_MEASUREMENTS = {
    r"mass|heav|weigh|light": "body_mass_g",
    r"bill[ _]depth|deep|depth": "bill_depth_mm",
    r"bill|beak": "bill_length_mm",
    r"flipper": "flipper_length_mm",
}
_GROUPS = {"species": "species", "island": "island", "sex": "sex"}


class LiteralCoder:
    """It calls no model: it takes the first measurement and the first group that its instruction names."""

    name = "Coder"
    description = "A script. Each turn, it prints the mean of one measurement by species, island or sex."
    changes_nothing = True

    def act(self, turn: ak.Turn) -> ak.Report:
        column, group = _first(_MEASUREMENTS, turn.instruction), _first(_GROUPS, turn.instruction)
        if not (column and group):
            return ak.Report(
                "I am a script, and did not understand. Name one measurement (mass, bill length, bill depth "
                "or flipper length) and one group (species, island or sex).",
                kind="code",
            )
        code = f'print(df.groupby("{group}")[["{column}"]].mean().round(1).to_csv(sep=" "))'
        return ak.Report(f"```python\n{code}\n```", kind="code", handoff="ComputerTerminal")


def _first(columns: dict[str, str], instruction: str) -> str | None:
    found = [
        (match.start(), column)
        for words, column in columns.items()
        if (match := re.search(words, instruction, re.IGNORECASE))
    ]
    return min(found)[1] if found else None
