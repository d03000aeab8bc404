"""How each system is set up. A module here runs in that system's environment, and has `answer(job)`."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd


@dataclass(frozen=True)
class Job:
    question: str
    table: pd.DataFrame
    description: str
    """What our team is told about the table, which it calls `df`."""
    model: str
    window: int
    url: str
    folder: Path
    """The working directory, which is the job's alone."""


class GaveUp(Exception):
    """The system stopped at a limit of its own."""
