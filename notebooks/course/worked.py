"""Worked runs: recordings of replies that a large model wrote through `manual`, each from its request.

They show work that is beyond the embedded model, and are played whichever model the course is set to.
scripts/record leaves them alone. To make one again, give the lesson's cell `"manual"` or another model in
place of `worked.model(...)`, and then call `ak.record(run, worked.path(NAME))`.
"""

from pathlib import Path


def path(name: str) -> Path:
    return Path(__file__).resolve().parent / "worked_runs" / f"{name}.json"


def model(name: str) -> str:
    """The spec of the model that plays back a worked run."""
    return f"replay:{path(name)}"
