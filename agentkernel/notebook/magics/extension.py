"""Registers `%%agent` and `%agent` with IPython. Their implementation is imported on first use."""

from typing import Any

from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand

from agentkernel.notebook.magics import arguments


@magics_class
class AgentMagics(Magics):
    @no_var_expand
    @line_cell_magic
    def agent(self, line: str, cell: str | None = None) -> Any:
        from agentkernel.notebook.magics.commands import MagicCommands

        commands = MagicCommands(self.shell)
        if cell is None:
            return commands.run_command(arguments.command(line))
        return commands.run_cell(arguments.cell_flags(line), self._as_typed(line, cell))

    agent.__doc__ = arguments.HELP

    def _as_typed(self, line: str, cell: str) -> str:
        """Return the cell as it was typed, since IPython strips `>>>` before a magic sees it."""
        shell: Any = self.shell
        typed = shell.history_manager.input_hist_raw[-1].lstrip()
        call = f"get_ipython().run_cell_magic('agent', {line!r}, {cell!r})"
        is_this_cell = typed.startswith("%%agent") and shell.transform_cell(typed + "\n").strip() == call
        return str(typed.partition("\n")[2]) if is_this_cell else cell
