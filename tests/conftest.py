import gc
import os

import pytest

from agentkernel.models import specs


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all that the suite has imported


@pytest.fixture(autouse=True)
def isolated(request, tmp_path_factory, monkeypatch):
    """No test can reach a real provider, or the user's own store or settings."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL")) or name in ("AGENTKERNEL_MODEL", "AGENTKERNEL_HOME"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.getbasetemp() / "config"))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path_factory.getbasetemp() / "ipython"))
    if not request.node.get_closest_marker("real_model"):
        monkeypatch.setenv("AGENTKERNEL_MODELS", str(tmp_path_factory.getbasetemp() / "models"))
    monkeypatch.setenv("MPLBACKEND", "Agg")
    # A fork links all that lies beside its workspace and two folders above, which must not be every test's.
    folder = tmp_path_factory.mktemp("t") / "a" / "b" / "cwd"
    folder.mkdir(parents=True)
    monkeypatch.chdir(folder)
    yield
    specs.set_default(None)
