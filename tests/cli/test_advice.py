import ast
import re
from pathlib import Path

import agentkernel
from agentkernel.cli import advice


def messages():
    """The package's texts, with a word for each value that is filled in."""
    for file in Path(agentkernel.__file__).parent.rglob("*.py"):
        source = file.read_text("utf-8")
        if file.parent.name == "cli" or "Error(" not in source:
            continue
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.JoinedStr):
                yield "".join(part.value if isinstance(part, ast.Constant) else "'x'" for part in node.values)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value


def test_no_message_has_been_reworded_past_its_translation():
    text = "\n".join(messages())
    # Those that begin with an argument's name are tested by giving a bad one.
    patterns = [pattern for pattern in advice._INSTEAD if not pattern.startswith("^")]
    assert [pattern for pattern in patterns if not re.search(pattern, text)] == []
