import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentkernel.core.errors import ModelError
from agentkernel.core.text import tokens
from agentkernel.memory.summaries import Critical, summarise

FACTS = [
    "The total came to 4,210.55 for INV-204.",
    "We decided to use the older template.",
    "KeyError: 'region'",
    "The figures are in shared/q_one.xlsx now.",
    "```python\nprint(table)\n\nshow()\n```",
]
ACTION = Critical("open the drawer. Then  look")
CHAT = [
    f"I looked at the {a} {b} for a while."
    for a in ("red", "old", "new")
    for b in "abcdefghijklmnopqrstuvwxyz"
]
NOTES = [*CHAT[:40], f"All is quiet. {FACTS[0]} Nothing else.", ACTION, *FACTS[1:], *CHAT[40:]]


def test_below_the_threshold_nothing_changes():
    summary = summarise(["One.", Critical("Two.")], 100)
    assert (summary.text, summary.method) == ("One.\nTwo.", "unchanged")


def test_above_it_critical_text_stays_word_for_word_and_the_rest_shrinks():
    summary = summarise(NOTES, 8000, threshold=400)
    assert all(text in summary.text for text in [*FACTS, ACTION.text, CHAT[-1]])
    assert (summary.method, summary.left_out) == ("rule", ())
    assert tokens(summary.text) < 200


def test_a_model_compresses_only_the_routine_text():
    prompts = []
    summary = summarise(NOTES, 400, ask=lambda prompt: prompts.append(prompt) or "I looked around.")
    assert summary.method == "model"
    assert summary.text == "\n".join(["I looked around.", FACTS[0], ACTION.text, *FACTS[1:]])
    assert not any(text in prompts[0] for text in FACTS)


def unreachable(prompt):
    raise ModelError("No reply.")


@pytest.mark.parametrize(
    "ask",
    [lambda _: "It came to 4,000.", lambda _: "The plan was approved.", lambda _: "On. " * 500, unreachable],
)
def test_a_reply_that_invents_or_overflows_is_not_used(ask):
    assert summarise(NOTES, 400, ask=ask) == summarise(NOTES, 400)


def test_critical_text_with_no_room_is_handed_back_and_counted():
    numbers = [f"Box {n} holds {n * 7} parts." for n in range(100)]
    summary = summarise([ACTION, *numbers], 200)
    count, action, *kept = summary.text.splitlines()
    assert (action, kept[-5:]) == (ACTION.text, numbers[-5:])
    assert sorted([*summary.left_out, *kept]) == sorted(numbers)
    assert count == f"[{len(summary.left_out)} critical notes left out]"


TEXTS = st.lists(st.sampled_from([*FACTS, *CHAT[:9], "\n", " ", "é漢", "A", "```"]), max_size=12).map("".join)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(TEXTS | TEXTS.map(Critical), max_size=15), st.integers(1, 500))
def test_it_always_fits_and_loses_nothing_critical(notes, room):
    summary = summarise(notes, room, ask=lambda _: "Some looking.")
    assert tokens(summary.text) <= room
    assert all(n.text in summary.text or n.text in summary.left_out for n in notes if isinstance(n, Critical))
