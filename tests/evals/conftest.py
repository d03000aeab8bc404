import os

import pytest

from agentkernel.evals.trials import host


@pytest.fixture(scope="module")
def warm_templates():
    """A module's evaluations pass their fork servers on, since warming one is most of a test's time."""
    spare = []

    class Kept(host.ForkServer):
        def __init__(self):
            self.environment = environment()
            super().__init__()

        def start_trial(self, folder, modules):
            super().start_trial(folder, ["agentkernel.api", "pandas", "IPython", "jinja2", *modules])

        def close(self):
            spare.append(self) if self.is_alive() else super().close()

    def environment():
        return {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}

    def fork_server():
        found = next((kept for kept in spare if kept.environment == environment()), None)
        return spare.pop(spare.index(found)) if found else Kept()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(host, "ForkServer", fork_server)
        yield
    for kept in spare:
        host.ForkServer.close(kept)
