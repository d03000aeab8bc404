"""Choosing tasks, and writing one's own."""

import pickle
import re
from pathlib import Path

import pytest

import agentkernel as ak
from agentkernel.evals.benchmarks.company_tasks import company
from agentkernel.evals.trials.config_digest import config_digest

DOCS = Path(__file__).parents[3] / "docs" / "company.md"
SOUND = """from agentkernel.workplace.tasks import Checkpoint
PROMPT = "Greet Noor."
def set_up(company, chance):
    return [Checkpoint("Greeted", lambda work: bool(work.told("noor")))]
"""


def own(source, name="greet.py"):
    Path(name).write_text(source)
    return company(source=name)[0]


def test_the_task_in_the_docs_works_as_they_say():
    page = DOCS.read_text()
    name, source = re.search(r"(?s)saved as my_tasks/(\S+) -->\n```python\n(.*?)```", page).groups()
    task = own(source, name)
    assert (task.id, task.tags["category"]) == ("admin-spare-key/0", "admin")
    firm = task.company
    firm.use("send_chat", to="tomas", text=firm.use("send_chat", to="noor", text="Where is the spare key?"))
    assert task.inputs.completion(task.inputs.marks(firm)).full == 1


def test_the_docs_list_every_task_as_it_is():
    rows = re.findall(r"(?m)^\| `\w+`[^|]*\| (`\w+-.*) \| (`\w+-.*) \|$", DOCS.read_text())
    for level, cells in zip(("basic", "hard"), zip(*rows, strict=True), strict=True):
        listed = re.findall(r"`(.*?)`", " ".join(cells))
        assert sorted(listed) == sorted(task.tags["name"] for task in company(level=level))


def test_choosing():
    assert [task.id for task in company(["pm-cover-leave", "admin-gate-code"], seeds=[4, 2])] == [
        *("pm-cover-leave/4", "pm-cover-leave/2", "admin-gate-code/4", "admin-gate-code/2")
    ]
    assert {task.tags["category"] for task in company(categories=["hr", "ds"])} == {"hr", "ds"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"names": "admin-gate"}, "Did you mean 'admin-gate-code'"),
        ({"categories": "legal"}, "There are: admin, ds"),
        ({"names": "admin-gate-code", "categories": "hr"}, "No task has"),
        ({"seeds": []}, "seeds takes"),
        ({"seeds": [0, -1]}, "seeds takes"),
        ({"seeds": "1"}, "seeds takes"),
        ({"tools": True}, "tools is one of"),
        ({"tools": "none", "browser": False}, "cannot be False"),
        ({"source": "nowhere"}, "does not exist"),
        ({"source": "."}, "holds no task"),
        ({"source": 3}, "source is the path"),
    ],
)
def test_a_bad_argument_is_explained(arguments, words):
    with pytest.raises(ak.Error, match=words):
        company(**arguments)


def test_a_folder_of_tasks_as_windows_saves_them():
    Path("hr_greet.py").write_bytes(
        ("\ufeff" + SOUND.replace("Noor.", "Zoë.")).replace("\n", "\r\n").encode()
    )
    Path("wave.py").write_text(
        f"from __future__ import annotations\n{SOUND}"
        "import dataclasses\n@dataclasses.dataclass\nclass Wave:\n    hands: int"
    )
    Path("_notes.py").write_text("not Python at all")
    first, second = company(source=".")
    assert (first.tags["category"], second.tags["category"]) == ("hr", "other")
    assert first.prompt.endswith("Greet Zoë.")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("PROMPT", "prompt", "Did you mean PROMPT"),
        ('"Greet Noor."', '" "', "PROMPT must be some text"),
        ("def set_up", "def setup", r"needs a function set_up\(company, chance\)"),
        ("chance):", "chance)", "line 3: SyntaxError"),
        ("(company, chance)", "(company)", "takes 1 positional argument"),
        ("def ", "SERVICE = ['chat']\ndef ", "Did you mean SERVICES"),
        ("def ", "SERVICES = ['slack']\ndef ", "some of people, chat"),
        ("def ", "STRATEGY = 'best'\ndef ", "one of sum"),
        ("def ", "LOGIN = 'nobody'\ndef ", "no person 'nobody'"),
        ("def ", "ACTIONS = 'few'\ndef ", "whole number"),
        (
            "    return",
            "    company.login('nor')\n    return",
            "line 4: There is no person 'nor'. Did you mean noor",
        ),
        ("return ", "", "must return a list of Checkpoint.*not None"),
        ("lambda work", "lambda answer", "one parameter, named work"),
        ("))]", "), 1.5)]", "must be whole"),
        ("))]", "))] * 2", "Two checkpoints are named 'Greeted'"),
    ],
)
def test_a_mistake_in_a_file_is_named(old, new, words):
    with pytest.raises(ak.Error, match=f"The task greet.py.*{words}"):
        own(SOUND.replace(old, new))


def test_a_task_is_the_same_after_use_and_another_after_an_edit():
    task = own(SOUND)
    travelled = pickle.loads(pickle.dumps(task))
    assert config_digest(travelled.inputs) == config_digest(task.inputs)
    assert config_digest(own(SOUND.replace("Greeted", "Met")).inputs) != config_digest(task.inputs)
    Path("greet.py").unlink()
    assert [checkpoint.name for checkpoint in travelled.inputs.checkpoints] == ["Greeted"]
