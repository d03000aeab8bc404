"""From flags to the things that they name: a team, a budget, a stored run, a file to write."""

import sys
from argparse import Namespace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from agentkernel import stored
from agentkernel.core.errors import ConflictError, Error, UsageError
from agentkernel.core.run import Run
from agentkernel.notebook.arguments import TEAM_FLAGS, refuse
from agentkernel.safety.budget import Budget

HELP = "agentkernel --help"


def own_team(flags: Namespace) -> Any:
    """What `--team` names. A file is imported as a module, so that a trial's process finds it too."""
    refuse(flags, "--team", *TEAM_FLAGS, see=HELP)
    place, _, name = flags.team.rpartition(":")
    if not place or not name:
        raise UsageError(f"--team takes FILE.py:NAME or MODULE:NAME, not {flags.team!r}.")
    path = Path(place).expanduser().resolve()
    folder, module = (path.parent, path.stem) if path.suffix == ".py" else (Path.cwd(), place)
    sys.path.insert(0, str(folder))
    try:
        return resolve_name(f"{module}:{name}")
    except Error:
        raise
    except Exception as error:
        raise UsageError(f"--team {flags.team} cannot be imported: {error!r}.") from error


def budget(flags: Namespace) -> Budget | None:
    asked = Budget(flags.tokens, flags.dollars, flags.seconds)
    return None if asked == Budget() else asked


def stored_run(id: str, workspace: str | None, **options: Any) -> Run:
    ids = stored.runs(workspace)["id"].tolist()
    id = ids[-1] if id == "last" and ids else id
    if id not in ids:
        raise UsageError(
            f"No run {id!r} is stored for {Path(workspace or '.').resolve()}. `agentkernel runs` lists them, "
            "and --workspace names the folder where a run began."
        )
    return stored.load(id, workspace=workspace, **options)


def new_file(name: str, suffixes: tuple[str, ...], overwrite: bool) -> Path:
    """Checked before the work, which would be wasted on a file that cannot be written."""
    path = Path(name).expanduser()
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"The file's name must end in {' or '.join(suffixes)}, which {name} does not.")
    if not path.parent.is_dir() or path.is_dir():
        raise UsageError(f"{name} cannot be written. Name a file in a folder that exists.")
    if path.exists() and not overwrite:
        raise ConflictError(f"{name} exists, and was left as it is. Name another file, or add --overwrite.")
    return path
