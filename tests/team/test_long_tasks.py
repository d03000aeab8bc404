import agentkernel as ak
from tests.support.scripts import Script

BACKGROUND = "The shop sold hats and coats all through the long winter. " * 8


def ask_small_model(task):
    script = Script()
    model = ak.Scripted(script)
    model.small = True
    ak.Team(model).start(task, namespace={}).finish()
    return {request.purpose: request for request in script.requests}


def last_paragraph(request):
    return request.messages[-1]["content"].rpartition("\n\n")[2]


def test_a_short_task_is_repeated_to_a_small_model():
    requests = ask_small_model("How many hats?")
    assert last_paragraph(requests["code"]).endswith("How many hats?")
    assert last_paragraph(requests["answer"]).endswith("How many hats?")


def test_a_long_task_is_read_once_and_only_its_ending_again():
    requests = ask_small_model(f"{BACKGROUND}\n\nReply as\nhats=COUNT")
    for purpose in ("code", "answer"):
        assert requests[purpose].messages[-1]["content"].count(BACKGROUND.strip()) == 1
    assert last_paragraph(requests["answer"]).startswith("Reply as\nhats=COUNT\n")


def test_code_at_the_end_of_a_task_is_not_taken_for_the_form_of_the_answer():
    requests = ask_small_model(f"{BACKGROUND}\n```python\ndef count_hats(): ...\n```")
    assert "```" not in last_paragraph(requests["answer"])
