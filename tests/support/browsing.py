"""Fixtures for tests that use the browser. Nothing that they start can reach beyond loopback."""

import pytest

from agentkernel.world.browser import Browser, guard
from tests.support.site import Site


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """Names under .test stand for the internet, and lead to loopback. No other name is looked up."""

    async def locate(host):
        if host.endswith(".test") or host in ("127.0.0.1", "localhost"):
            return guard.Location(["127.0.0.1"], private=not host.endswith(".test") or "rebound" in host)
        return guard.Location([], private=False)

    monkeypatch.setattr(guard, "locate", locate)
    monkeypatch.setattr("agentkernel.world.browser.proxy.getproxies", dict)


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def internet():
    with Site(host="www.news.test") as site:
        yield site


@pytest.fixture
def browser(tmp_path):
    with Browser(tmp_path, search=lambda query: []) as browser:
        yield browser
