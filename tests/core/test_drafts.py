from pathlib import Path

import pytest

import agentkernel as ak
from agentkernel.core.atomic_write import draft_of


@pytest.mark.parametrize(("fault", "raised"), [(OSError(28, "No space"), ak.Error), (KeyError(), KeyError)])
def test_a_write_that_fails_leaves_the_earlier_file_and_no_draft(fault, raised):
    path = Path("new folder/out.txt")
    with draft_of(path) as draft:
        draft.write_text("earlier")
    with pytest.raises(raised), draft_of(path) as draft:
        draft.write_text("half")
        raise fault
    assert [file.read_text() for file in path.parent.iterdir()] == ["earlier"]
