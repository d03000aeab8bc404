import io

import nbformat
import pytest
from nbclient import NotebookClient

from agentkernel.core.errors import SetupError
from agentkernel.models.base import Request
from agentkernel.models.manual import Manual

REQUEST = Request("code", "Coder", [{"role": "user", "content": "Count the rows"}], {"type": "object"})


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("\nfirst\nsecond\n\nnext reply\n", "first\nsecond"),
        ("```python\na = 1\n\nprint(a)\n```\n\n", "```python\na = 1\n\nprint(a)\n```"),
        ("no newline", "no newline"),
    ],
)
def test_a_person_reads_the_request_and_types_the_reply(monkeypatch, capsys, typed, text):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    assert Manual().complete(REQUEST).text == text
    shown = capsys.readouterr().out
    assert "Count the rows" in shown and "Coder" in shown and '"object"' in shown


@pytest.mark.parametrize("stdin", [None, io.StringIO("")])
def test_without_stdin(monkeypatch, stdin):
    monkeypatch.setattr("sys.stdin", stdin)
    with pytest.raises(SetupError, match="nobody can type"):
        Manual().complete(REQUEST)


def test_a_kernel_without_a_front_end_does_not_wait():
    cell = nbformat.v4.new_code_cell(
        "from agentkernel.models.base import Request\n"
        "from agentkernel.models.manual import Manual\n"
        "Manual().complete(Request('answer', 'Orchestrator', []))"
    )
    notebook = NotebookClient(nbformat.v4.new_notebook(cells=[cell]), timeout=60, allow_errors=True).execute()
    assert notebook.cells[0].outputs[-1].ename == "SetupError"
