"""The reference has every public name, member of a run or step, flag, command and environment variable."""

import re

import pytest

from tests.docs.pages import ROOT

INTERFACE = (ROOT / "tests" / "interface.txt").read_text("utf-8").splitlines()
REFERENCE = (ROOT / "docs" / "reference.md").read_text("utf-8")

# A line of interface.txt, the headings of the sections that may describe it, and how they must spell it.
RULES = [
    (r"agentkernel\.(?:evals\.)?((?:benchmarks\.|scorers\.)?\w+)(?:\(.*)?", None, r"ak.\1"),
    (r"(agentkernel\.(?:network|workplace(?:\.tasks)?))(?:\.office)?\.(\w+)(?:\(.*)?", r"`\1`", r"\2"),
    (r"(Run|Step)\.(\w+).*", r"\1s", r"\2"),
    (r"environment (\w+)", "Environment variables", r"\1"),
    (r"(%%agent|agentkernel run|agentkernel eval) (--\S+)", r"`\1`|Team flags|Common flags.*", r"\2"),
    (r"%agent (?:\w+ )?(\S+)", "`%agent`", r"\1"),
    (r"(agentkernel \w+) (--\S+)", r"`\1`|Common flags.*", r"\2"),
    (r"(agentkernel \w+)", r"`\1`", r"\1"),
    (r"agentkernel (--\S+)", "Commands|Common flags.*", r"\1"),
]


def code_under(reference, headings):
    """The inline code of the sections whose heading matches, or of all."""
    sections = re.split(r"^#+ ", re.sub(r"(?ms)^```.*?^```", "", reference), flags=re.MULTILINE)
    chosen = (text for text in sections if re.fullmatch(headings or ".*", text.partition("\n")[0]))
    return "\n".join(code for text in chosen for code in re.findall(r"`([^`]+)`", text))


def missing(interface, reference):
    for line in interface:
        for pattern, headings, spelling in RULES:
            if match := re.fullmatch(pattern, line):
                code = code_under(reference, headings and match.expand(headings))
                # Not as part of a longer name or flag, nor as a parameter.
                name = rf"(?<![\w(-])(?<!, ){re.escape(match.expand(spelling))}(?![\w=-])"
                if not re.search(name, code):
                    yield line.partition("(")[0]
                break


def test_nothing_public_is_missing():
    assert list(missing(INTERFACE, REFERENCE)) == []


def test_every_argument_of_a_team_is_described():
    [signature] = [line for line in INTERFACE if line.startswith("agentkernel.Team(")]
    described = re.findall(r"^\w+", code_under(REFERENCE, "Drivers"), re.MULTILINE)
    assert set(re.findall(r"(\w+)=", signature)) - set(described) == set()


@pytest.mark.parametrize(
    "line",
    [
        "agentkernel.Tea(model=None)",
        "agentkernel.benchmarks.numeric()",
        "agentkernel.evals.scorers.humaneval(answer, expected)",
        "agentkernel.network.rehearsal()",
        "agentkernel.workplace.vote(answers)",
        "agentkernel.workplace.tasks.office.odt(title)",
        "Run.hint",
        "Step.pending",
        "environment AGENTKERNEL_STORE",
        "%%agent --max",
        "%agent dance",
        "%agent fork --solo",
        "agentkernel serve",
        "agentkernel run --atif",
        "agentkernel export --quiet",
        "agentkernel --verbose",
    ],
)
def test_a_missing_name_is_found(line):
    assert list(missing([line], REFERENCE)) == [line.partition("(")[0]]
