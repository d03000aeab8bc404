import gc
import os
import tempfile
from pathlib import Path

import pytest

from agentkernel.core.run import forget_last
from agentkernel.models import specs


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    gc.disable()  # importing makes many objects and little garbage
    try:
        return (yield)
    finally:
        gc.enable()


def pytest_runtest_logstart():
    """Hide what is left of earlier tests from the collector, whose objects each action searches."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="module")
def new_folder(request, tmp_path_factory):
    """Makes empty folders with few neighbours.

    A run lists each folder above its workspace for key files, and a fork links all in the nearest three.
    """
    parent = tmp_path_factory.mktemp(request.path.stem)

    def make(name):
        folder = Path(tempfile.mkdtemp(dir=parent), "a", "b", name)
        folder.mkdir(parents=True)
        return folder

    return make


@pytest.fixture
def tmp_path(new_folder):
    return new_folder("temporary")


@pytest.fixture(autouse=True)
def isolated(request, tmp_path_factory, new_folder, monkeypatch):
    """No test can reach a real provider, or the user's own store or settings."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL")) or name in ("AGENTKERNEL_MODEL", "AGENTKERNEL_HOME"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.getbasetemp() / "config"))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path_factory.getbasetemp() / "ipython"))
    if not request.node.get_closest_marker("real_model"):
        monkeypatch.setenv("AGENTKERNEL_MODELS", str(tmp_path_factory.getbasetemp() / "models"))
    monkeypatch.setenv("MPLBACKEND", "Agg")
    monkeypatch.chdir(new_folder("cwd"))
    yield
    specs.set_default(None)
    forget_last()  # or it would be frozen, and keep its files and processes open
