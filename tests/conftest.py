import os

import pytest

from agentkernel.models import specs


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """No test can reach a real provider, or the user's own store or settings."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL")) or name in ("AGENTKERNEL_MODEL", "AGENTKERNEL_HOME"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.getbasetemp() / "config"))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path_factory.getbasetemp() / "ipython"))
    monkeypatch.setenv("MPLBACKEND", "Agg")
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))
    yield
    specs.set_default(None)
