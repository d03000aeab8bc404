import functools

import numpy.random  # noqa: F401 - or its state would appear in the middle of whichever test came first
import pytest

from agentkernel.core.store.chunks import Chunks
from agentkernel.core.store.database import Database
from tests.support.namespaces import VariablesWorld


@pytest.fixture
def chunks(tmp_path):
    return Chunks(Database(tmp_path / "store"))


@pytest.fixture
def world(chunks):
    return functools.partial(VariablesWorld, chunks)
