"""Whether or not it is run, the manual's code names only what exists and is public."""

import ast
import inspect
import re
from contextlib import suppress
from importlib import import_module

import pytest
from IPython.core.inputtransformer2 import TransformerManager

import agentkernel as ak
from agentkernel.cli import grammar
from agentkernel.notebook.magics import arguments
from tests.docs.pages import PAGES, Page, name_of

PUBLIC = ("agentkernel", "agentkernel.network", "agentkernel.workplace", "agentkernel.workplace.tasks")


def faults(page):
    for block in page.blocks:
        try:
            for words in block.commands:
                with suppress(SystemExit):  # after --help or --version
                    grammar.parse(words)
            if block.language == "python":
                check_cell(block.text)
        except (ak.Error, SyntaxError, LookupError) as error:
            yield f"line {block.line}: {error}"
    for line, code in page.inline_code:
        try:
            check_inline(code)
        except LookupError as error:
            yield f"line {line}: {error}"


def check_cell(text):
    for magic, line in re.findall(r"^(%%?agent)\b(.*)", text, re.MULTILINE):
        (arguments.cell_flags if magic == "%%agent" else arguments.command)(line)
    check_names(ast.parse(TransformerManager().transform_cell(text)))


def check_inline(code):
    """It may be a signature, with a `*` or a bare `name=`, or no Python at all."""
    try:
        check_names(ast.parse(re.sub(r"=(?=[,)])", "=...", code.replace("*, ", ""))))
    except SyntaxError:
        for name in re.findall(r"\bak(?:\.\w+)+", code):
            check_names(ast.parse(name))


def check_names(tree):
    known = {"ak": ak}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                public_module(alias.name)
        elif isinstance(node, ast.ImportFrom) and (module := public_module(node.module)):
            known |= {alias.asname or alias.name: member(module, alias.name) for alias in node.names}
    for node in ast.walk(tree):
        value_of(node, known)
        if isinstance(node, ast.Call) and callable(function := value_of(node.func, known)):
            keywords = [keyword.arg for keyword in node.keywords if keyword.arg]
            given = [value for value in node.args if getattr(value, "value", None) is not ...]
            try:
                inspect.signature(function).bind_partial(*given, **dict.fromkeys(keywords))
            except TypeError as error:
                raise LookupError(f"{ast.unparse(node.func)}: {error}") from None


def public_module(name):
    if name.partition(".")[0] != "agentkernel":
        return None
    if name not in PUBLIC:
        raise LookupError(f"{name} is internal")
    return import_module(name)


def value_of(node, known):
    if isinstance(node, ast.Name):
        return known.get(node.id)
    if isinstance(node, ast.Attribute) and (owner := value_of(node.value, known)):
        return member(owner, node.attr)
    return None


def member(owner, name):
    if name not in getattr(owner, "__all__", dir(owner)):
        raise LookupError(f"{owner.__name__} has no public name {name}")
    return getattr(owner, name)


@pytest.mark.parametrize("path", PAGES, ids=name_of)
def test_a_page_names_only_what_is_public(path):
    assert list(faults(Page(path))) == []


def test_every_public_name_is_in_the_manual():
    manual = "\n".join(path.read_text("utf-8") for path in PAGES)
    assert [name for name in ak.__all__ if not re.search(rf"\bak\.{name}\b", manual)] == []


@pytest.mark.parametrize(
    ("markdown", "complaint"),
    [
        ("<!-- not run: why -->\n```python\nak.Team(\n```", "never closed"),
        ("<!-- not run: why -->\n```python\nak.benchmarks.gaya('x')\n```", "no public name gaya"),
        ("<!-- not run: why -->\n```python\nak.Team(rounds=3).start()\n```", "'rounds'"),
        ("<!-- not run: why -->\n```sh\nagentkernel eval tasks.csv --cluster x\n```", "--cluster"),
        ("<!-- not run: why -->\n```\n%%agent --quick\nAdd\n```", "no flag --quick"),
        ("```python\nfrom agentkernel.models.base import Reply\n```", "is internal"),
        ("```python\nfrom agentkernel.network import generate\ngenerate(nodes=4)\n```", "'nodes'"),
        ("Call `ak.load(id, *, team=)`.", "'team'"),
        ("Call `ak.open(a file)`.", "no public name open"),
    ],
)
def test_a_wrong_name_is_found(tmp_path, markdown, complaint):
    (tmp_path / "page.md").write_text(markdown + "\n")
    [fault] = faults(Page(tmp_path / "page.md"))
    assert complaint in fault
