"""Clean environments, made with uv."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from jupyter_client.manager import KernelManager

from tests.support.kernel import ROOT, Kernel

_INHERITED_NOT = ("PYTHON", "JUPYTER", "AGENTKERNEL_MODEL", "AGENTKERNEL_HOME", "MPLBACKEND", "PYTEST")


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-6000:]
    return done.stdout


def uv(*words, **options):
    program = shutil.which("uv") or shutil.which(ROOT / ".tools/bin/uv")
    if not program:
        pytest.fail("These tests need uv, which scripts/setup fetches.")
    return output_of(program, *words, **options)


class Environment:
    """A virtual environment, with a home and a working folder of its own."""

    def __init__(self, folder, python=sys.executable):
        self.prefix, self.home, self.work = (Path(folder, name) for name in ("venv", "home", "work"))
        self.home.mkdir()
        self.work.mkdir()
        uv("venv", "--no-project", "--python", python, self.prefix)
        self.bin = self.prefix / ("Scripts" if os.name == "nt" else "bin")
        self.variables = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(_INHERITED_NOT) and not name.endswith(("_API_KEY", "_BASE_URL"))
        }
        homes = (
            "XDG_CONFIG_HOME",
            "IPYTHONDIR",
            "JUPYTER_CONFIG_DIR",
            "JUPYTER_DATA_DIR",
            "JUPYTER_RUNTIME_DIR",
        )
        self.variables |= dict.fromkeys(homes, str(self.home))
        self.variables["PATH"] = f"{self.bin}{os.pathsep}{os.environ['PATH']}"

    def pip(self, verb, *words):
        return uv("pip", verb, "--python", self.prefix, *words, cwd=self.work)

    def versions(self):
        return {item["name"]: item["version"] for item in json.loads(self.pip("list", "--format=json"))}

    def run(self, program, *words, cwd=None, **variables):
        return output_of(self.bin / program, *words, cwd=cwd or self.work, env=self.variables | variables)


class KernelIn(Kernel):
    """It cannot see the checkout."""

    def __init__(self, environment, **variables):
        self.manager = KernelManager()
        self.manager.kernel_spec.argv[0] = str(environment.bin / "python")
        self.manager.start_kernel(cwd=str(environment.work), env=environment.variables | variables)
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(timeout=120)
