import pytest

from agentkernel.models.base import MalformedReply
from agentkernel.network.replies import read_answer, read_messages

GROUPS = [f"Group {number}" for number in range(1, 12)]


@pytest.mark.parametrize(
    ("reply", "sent"),
    [
        ('{"Ann": "one\\ntwo"}', {"Ann": "one\ntwo"}),
        ('So {x} it is.\n```json\n{"Ann": "a {b}"}\n```\nThat is all :}', {"Ann": "a {b}"}),
        ('{"Ann": "hi", "Anna": "ho",}', {"Ann": "hi", "Anna": "ho"}),
        ('First {"Ann": "draft"}, but no: {"Anna": "final"}', {"Anna": "final"}),
        ('I could send {"Ann": "draft"}, but I will not.\n{}', {}),
        ('{"anna ": 1, "Ann": " "}', {"Anna": "1"}),
        ('{"Ann": null}', {}),
        ('{"Ann": "hi \\ud83d"}', {"Ann": "hi ?"}),
        ("{} is my reply", {}),
    ],
)
def test_messages(reply, sent):
    assert read_messages(reply, ["Ann", "Anna"]) == sent


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        ("Hello all", "no JSON object"),
        ('{"Ann": "cut of', "no JSON object"),
        ("{no json here}", "no JSON object|not among"),
        ('{"Ann": {"group": 1}}', "one text"),
        ('{"Ann": {}}', "one text"),
        ('{"Zed": "hi"}', "Zed: not among your neighbours, who are Ann, Anna"),
        ('Not {} but {"Zed": "hi"}', "Zed: not among"),
    ],
)
def test_unusable_messages(reply, complaint):
    with pytest.raises(MalformedReply, match=complaint):
        read_messages(reply, ["Ann", "Anna"])


@pytest.mark.parametrize(
    ("reply", "choices", "answer"),
    [
        ("### Final Answer ###\nGroup 10", GROUPS, "Group 10"),
        ("Group 1 is taken.\n### Final Answer ###\n\n**Group 2**", GROUPS, "Group 2"),
        ("I end with ### Final Answer ### No, or so.\n### Final Answer ### Yes", ["Yes", "No"], "Yes"),
        ("### Final Answer ### Anna", ["Ann", "Anna", "None"], "Anna"),
        ("Final answer: `none`.", ["Ann", "None"], "None"),
        ("Yes, I am.", ["Yes", "No"], "Yes"),
        ("They all say 0.\n\n1", ["0", "1"], "1"),
        ('{"answer": 0}', ["0", "1"], "0"),
        ('```json\n{\n "answer": "Group 3"\n}\n```', GROUPS, "Group 3"),
        ("(0, 1)", ["(0, 1)", "None"], "(0, 1)"),
        ("If my final answer is Yes, there are two of us.\n\n**No**", ["Yes", "No"], "No"),
        ("No, my final answer is Yes.", ["Yes", "No"], "Yes"),
        ("### Final Answer ###\nNo\nWere my final answer Yes, we would fail.", ["Yes", "No"], "No"),
        ("Bo", [" Bo", "None"], " Bo"),
    ],
)
def test_answers(reply, choices, answer):
    assert read_answer(reply, choices) == answer


@pytest.mark.parametrize(
    "reply",
    [
        "### Final Answer ### Not sure",
        "If my final answer is Yes, there are two of us.\n### Final Answer ### Not sure",
        "No one knows",
        "0.5",
        "Group 1 or Group 2",
        "Group 12",
        "Yes/No",
        "{}",
    ],
)
def test_an_answer_is_never_guessed(reply):
    with pytest.raises(MalformedReply, match="exactly one of"):
        read_answer(reply, ["Yes", "No", "0", *GROUPS])


def test_a_name_need_not_be_spelt_with_the_spaces_that_an_edge_list_left():
    assert read_messages('{"Bo": "hi"}', [" Bo"]) == {" Bo": "hi"}
