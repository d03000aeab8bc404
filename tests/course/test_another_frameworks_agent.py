import pytest
from course.checks.another_frameworks_agent import bridged_editor, second_fault

import agentkernel as ak
from tests.support.bridged import chat
from tests.support.lessons import played


def test_the_lesson_shows_what_its_text_says():
    lesson = played("13-another-frameworks-agent")
    assert '"species": "Gentoo"' in lesson["good = "] and "124 Gentoo penguins" in lesson["good = "]
    assert "There are 0 Adélie penguins" in lesson["run.answer"]
    assert lesson["run.calls"].endswith('"Dream Island"}\n[user] The result of count_penguins:\n0')
    assert lesson["parrot = "].splitlines() == [
        "Adélie penguin, Dream Island: 0",
        "Adélie penguin, Dream: 0",
        "Adelie, Dream Island: 0",
        "Adelie, Dream: 56",
    ]
    assert "There are 56" in lesson["mended = "]
    assert lesson["before = "].count("There are 0") == 3
    assert '"species": "Adelie", "island": "Dream"}' in lesson["fixed = "] and "are 56" in lesson["fixed = "]
    assert "Before: From step 0, 0 of 3" in lesson["after = "] and "0, 3 of 3" in lesson["after = "]
    assert lesson["print(exposed.answer"].startswith("5035 against 5076.0")


def test_only_a_finished_fork_that_meets_the_fault_exposes_it():
    def agent(task, endpoint):
        tools = [{"type": "function", "function": {"name": name}} for name in ("mean_mass", "count_penguins")]
        return str(chat(endpoint, task, tools=tools))

    run = ak.Bridge(agent, ak.Scripted(lambda request: "Hello")).start("Weigh").finish()

    def fork(tool="mean_mass", **arguments):
        return run.fork(at=1, replace=ak.ToolCall(tool, arguments))

    assert second_fault(fork(species="Adelie").finish()) is True
    assert "3733 g, and the tool gets that right" in second_fault(fork(species="Chinstrap").finish())
    assert "finish()" in second_fault(fork(species="Gentoo"))
    assert "in the table" in second_fault(fork(species="Adélie"))
    assert "should call mean_mass" in second_fault(fork("count_penguins"))
    assert "should call mean_mass" in second_fault(run.fork(at=1))
    assert all("the fork itself" in second_fault(answer) for answer in (run, "5035"))


def shortened(task, endpoint):
    return chat(endpoint, f"Shorten this: {chat(endpoint, task)['content']}")["content"]


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (lambda task, endpoint: chat(endpoint, task)["content"], "saw 1"),
        (lambda task, endpoint: shortened("Something else", endpoint), "not asked the task"),
        (lambda task, endpoint: print(shortened(task, endpoint)), "Return what"),
        (lambda task, endpoint: endpoint.url, "endpoint.base_url"),
        (ak.Bridge(shortened, "manual"), "the function itself"),
    ],
)
def test_a_wrong_editor_is_refused(function, advice):
    assert advice in bridged_editor(function)
