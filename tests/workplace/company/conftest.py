import pytest

import agentkernel as ak


@pytest.fixture
def company():
    company = ak.Company(seed=1)
    yield company
    company.close()


@pytest.fixture
def sam(company):
    return company.login("sam")


@pytest.fixture
def start(company, tmp_path):
    """Starts a team, equipped by the company, in an empty folder."""
    runs = []

    def start(team, **options):
        runs.append(company.equip(team, **options).start("Work", namespace={}, workspace=tmp_path))
        return runs[-1]

    yield start
    for run in runs:
        run.close()
