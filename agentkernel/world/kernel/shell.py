"""Running shell commands, with `python` and `pip` being the kernel's own."""

import importlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path


class CommandFailed(Exception):
    pass


def run(script: str, *, capture: bool = False) -> str:
    """Output goes to this process's descriptors, or is returned. Stops at the first command that fails."""
    environment = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    }
    process = subprocess.Popen(
        _command(script),
        shell=not _shell(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE if capture else None,
        env=environment,
        start_new_session=True,
    )
    try:
        output = _wait(process)
    except BaseException:
        kill_group(process)
        raise
    importlib.invalidate_caches()  # it may have installed a package
    if process.returncode:
        raise CommandFailed(f"The command failed with exit status {process.returncode}.")
    return output.decode(errors="replace")


def _shell() -> str | None:
    if sys.platform == "win32":
        return _windows_shell()
    return shutil.which("bash") or shutil.which("sh")


def _windows_shell() -> str | None:
    """A bash on `PATH` or Git's, but never WSL's launcher: Linux has other paths, and another Python."""
    folders = [Path(folder) for folder in os.get_exec_path() if folder]
    # By default, Git's installer puts only its `cmd` folder on PATH.
    folders += [folder.parent / "bin" for folder in folders if (folder / "git.exe").is_file()]
    windows = os.environ.get("SYSTEMROOT", r"C:\Windows").lower()
    for program in (folder / name for name in ("bash.exe", "sh.exe") for folder in folders):
        is_wsl = (
            Path(str(program).lower()).is_relative_to(windows) or program.parent.name.lower() == "windowsapps"
        )
        if not is_wsl and program.is_file():
            return str(program)
    return None


def _command(script: str) -> list[str] | str:
    if not (shell := _shell()):
        if "\n" in script.strip():  # cmd.exe would run the first line, and drop the others in silence
            raise CommandFailed("bash is not installed, so a command must be one line. Or use Python.")
        return script.strip()
    python = shlex.quote(sys.executable)
    pip = f'{python} -m pip "$@"'
    if not find_spec("pip") and shutil.which("uv"):  # uv's environments come without pip
        pip = f'uv pip "$@" --python {python}'
    # On one line, so that the shell's line numbers are the script's.
    return [shell, "-ec", f'pip() {{ {pip}; }}; pip3() {{ pip "$@"; }}; {script}']


def _wait(process: "subprocess.Popen[bytes]") -> bytes:
    while True:
        with suppress(subprocess.TimeoutExpired):  # off the main thread, a deadline lands only between waits
            return process.communicate(timeout=0.2)[0] or b""


def kill_group(process: "subprocess.Popen[bytes]") -> None:
    """Kill a process that has a session of its own, with all that it started there."""
    with suppress(OSError):  # it has ended
        os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
    process.wait()
