from tests.support.kernel import Kernel

SET_UP = """
%load_ext agentkernel
import agentkernel as ak
from agentkernel.models.specs import set_default
from tests.support.scripts import *
script = program("print(sum(prices))")
set_default(ak.Scripted(script))
prices, notes = [1, 2], ak.Memory("notes.db")
"""


def test_cells_share_a_memory_in_the_store_in_a_file_or_in_a_variable(tmp_path):
    kernel = Kernel(tmp_path)
    try:
        kernel.run(SET_UP)
        assert "From memory" not in kernel.run("%%agent --memory\nWhat is the sum of prices?").text
        second = kernel.run("%%agent --memory --as run\nWhat is the sum of weights?")
        assert "From memory (experience 1): What is the sum of prices?" in second.text
        assert "sum of weights" in kernel.run("%agent memory").text

        kernel.run("%%agent --memory notes\nAdd up the prices")
        assert "From memory" in kernel.run("%%agent --memory notes.db\nAdd up the weights").text
        assert kernel.value("len(notes.df)") == 2
        assert "ak.Memory" in str(kernel.run("%%agent --memory prices\nAdd them").error)
    finally:
        kernel.close()
