"""What the JupyterLab extension asks of the kernel. It calls `answer` from src/kernel.ts, between cells."""

from pathlib import Path

from IPython.display import JSON

from agentkernel.core.errors import Error
from agentkernel.world.kernel.document import supply
from agentkernel.world.kernel.notebook import current_shell, execution_log


def answer() -> JSON:
    """Answer the call in the running request's metadata. Raising would replace the user's last error."""
    call = current_shell().parent_header["metadata"]["agentkernel"]
    execution_log()  # started between cells, it has the ids and errors of those before `%load_ext` too
    result = None
    try:
        if call["name"] == "document":
            supply(call["data"])
        elif call["name"] == "pending_download":
            result = _pending_download()
        elif call["name"] == "folder":
            result = str(Path.cwd())
    except Error:  # such as a model that is set up wrongly, which the cell will report
        pass
    return JSON({"result": result})


def _pending_download() -> str | None:
    """What to ask the user, if the default model has yet to be downloaded."""
    from agentkernel.models.local.files import models_folder
    from agentkernel.models.local.model import Local
    from agentkernel.models.specs import resolve

    model = resolve()
    if not isinstance(model, Local) or not (source := model.pending_download()):
        return None
    return (
        f"This first downloads the model {source}, usually several gigabytes, to {models_folder()}. "
        "To use another model instead, run %agent model SPEC."
    )
