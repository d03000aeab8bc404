"""binder/, as far as it can be checked without Docker."""

import json
import re
from importlib import resources

import pytest

from tests.installation.environments import Environment
from tests.support.kernel import ROOT


@pytest.fixture(scope="module")
def dockerfile(tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("repo2docker"))
    environment.pip("install", "jupyter-repo2docker==2026.4.0")
    return environment.run("repo2docker", "--no-build", "--user-id=1000", "--user-name=jovyan", ROOT)


def test_repo2docker_takes_python_3_11_and_the_build_script(dockerfile):
    assert "environment-2epy-2d3-2e11-2d" in dockerfile  # its escaped name for environment.py-3.11-...
    assert "RUN ./binder/postBuild" in dockerfile


def test_chromium_gets_the_libraries_that_playwright_names_for_the_base_image(dockerfile):
    release = re.search(r"FROM \S+:(\d\d\.04)", dockerfile)[1]
    driver = (resources.files("playwright") / "driver/package/lib/coreBundle.js").read_text("utf-8")
    needed = re.search(rf'"ubuntu{release}-x64": {{\s*tools:.*?chromium: (\[.*?\])', driver, re.DOTALL)[1]
    installed = re.search(r"apt-get install --yes --no-install-recommends (.*) &&", dockerfile)[1]
    assert set(json.loads(needed)) - set(installed.split()) == set()


def test_the_workspace_opens_the_index():
    data = json.loads((ROOT / "binder/workspace.json").read_text())["data"]
    opened = data[data["layout-restorer:data"]["main"]["current"]]["data"]["path"]
    assert opened == "notebooks/00-index.ipynb" and (ROOT / opened).is_file()
