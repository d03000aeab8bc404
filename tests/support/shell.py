"""IPython's shell in the test's own process."""

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config


def start_shell():
    """It has no history file, whose thread and connections would outlive the test."""
    return InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
