import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell


@pytest.fixture
def shell():
    """Removes the shell that a `Runner` starts."""
    main = sys.modules["__main__"]  # which the shell replaces, and a spawned process needs
    yield
    InteractiveShell.instance().reset()
    InteractiveShell.clear_instance()
    sys.modules["__main__"] = main
