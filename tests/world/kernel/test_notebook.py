"""What is known of the user's cells, in a real kernel."""

from contextlib import closing

from tests.support.kernel import Kernel

ASK = "%agent context fix the error"


def test_an_error_is_forgotten_once_its_cell_has_run_well(tmp_path):
    with closing(Kernel(tmp_path)) as kernel:
        kernel.run("%load_ext agentkernel")
        for _ in range(2):
            kernel.run("total = limit + 1")
            assert "NameError" in kernel.run(ASK).text
        kernel.run("limit = 1")
        kernel.run("total = limit + 1")
        for _ in range(2):
            told = kernel.run(ASK).text
            assert "total = limit + 1" in told and "NameError" not in told
