"""The scripts around the build, in a copy of the project whose programs are stand-ins."""

import os
import shutil
import subprocess

import pytest

from tests.support.kernel import ROOT

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the scripts need bash")


def project_with(folder, npm):
    shutil.copytree(ROOT / "scripts", folder / "scripts")
    skipped = shutil.ignore_patterns("node_modules", "build")
    shutil.copytree(ROOT / "extensions/lab", folder / "extensions/lab", ignore=skipped)
    programs = {
        "scripts/setup": "",
        "bin/node": "",
        "bin/npm": npm,
        ".venv/bin/jupyter": 'echo "$JUPYTER_PATH"',
    }
    for name, source in programs.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"#!/bin/sh\n{source}\n")
        (folder / name).chmod(0o755)
    environment = os.environ | {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}"}
    return lambda: subprocess.run(folder / "scripts/lab", env=environment, capture_output=True, text=True)


def test_a_failed_build_does_not_stop_jupyterlab(tmp_path):
    started = project_with(tmp_path, npm="exit 1")()
    assert started.returncode == 0 and "starts without it" in started.stderr


def test_the_build_is_used_and_is_made_again_only_after_a_change(tmp_path):
    start = project_with(tmp_path, npm="mkdir -p build node_modules")
    assert "Building" in start().stdout
    assert start().stdout.startswith(str(tmp_path / "extensions/lab/build"))
    (tmp_path / "extensions/lab/src/new.ts").write_text("export {};")
    assert "Building" in start().stdout
