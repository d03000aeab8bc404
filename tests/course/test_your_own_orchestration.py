import random
import re

import pytest
from course.checks.your_own_orchestration import majority, review_first, survives_a_fork

import agentkernel as ak
from tests.support.lessons import played


def test_the_lesson_shows_what_its_text_says():
    lesson = played("12-your-own-orchestration")
    truth, guess = lesson["def guesser"].split("\n", 1)
    assert truth == "pandas says: 61" and "```python" in guess and "61" not in guess
    assert "df['body_mass_g'] > 5000" in lesson["run.step()"]
    assert re.findall(r"(?m)^\d +\w+ +(\w+)", lesson["run.finish()"])[:4] == [
        "task",
        "ask",
        "execute",
        "answer",
    ]
    assert lesson["run.finish()"].endswith("61")
    assert re.search(r"(?s)1 +False.*2 +True.*no attribute 'weight'.* 61$", lesson["broken = "])

    assert re.search(r"(?s)dream +team +0.0.*UserWarning.*16.28% of Adelie", lesson["ak.evaluate("])
    assert re.search(r"(?s)gap +team +0.0.*approximately 683 grams", lesson["ak.evaluate("])
    rows = [line.split() for line in lesson["results.summary()"].splitlines()[2:]]
    scores = {name: (float(score), float(calls)) for name, score, _, _, calls in rows}
    assert scores == {"analyst": (1, 1), "solo": (0.75, 2), "team": (0.5, 3.75)}
    assert max(float(row[2]) for row in rows) < min(float(row[3]) for row in rows)
    assert re.search(r"Terminal\] 5000.0\n\[Solo\] .* is 4200", lesson["results.run(trial)"])
    assert "Its fork failed" in lesson.tagged("check")[2]


def voting(choose, prompt=None):
    @ak.driver
    def vote(ctx, voters):
        replies = []
        for name in voters:
            replies.append((yield ctx.ask(name, prompt or ctx.task)))
        return choose(replies)

    return vote


def commonest(replies):
    return max(replies, key=replies.count)


def test_a_vote_may_ask_in_a_loop_and_spell_its_answer_as_it_likes():
    assert majority(voting(lambda replies: commonest([each.strip().title() for each in replies]))) is True


@pytest.mark.parametrize(
    ("driver", "advice"),
    [
        (voting(lambda replies: replies[0]), "it returned 'no'"),
        (voting(commonest), "'No', 'no\\n', 'NO'"),
        (voting(commonest, "Vote!"), "not told the task"),
        (commonest, "@ak.driver"),
        (ak.driver(lambda ctx: "yes"), "Keep the parameter voters"),
    ],
)
def test_a_wrong_vote_is_refused(driver, advice):
    assert advice in majority(driver)


def reviewing(approves=lambda review: review == "OK", shows_code=True, passes_on=True, runs_anyway=False):
    @ak.driver
    def reviewed(ctx, tries=3):
        review = ""
        for _ in range(tries):
            code = yield ctx.ask("Coder", ctx.task + review * passes_on)
            review = yield ctx.ask("Reviewer", code if shows_code else "Is it right?")
            if approves(review):
                return (yield ctx.execute(code)).content
        return (yield ctx.execute(code)).content if runs_anyway else "Rejected."

    return reviewed


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        ({"approves": lambda review: "OK" in review}, "It ran code of which the Reviewer said 'Not OK"),
        ({"shows_code": False}, "not shown the code"),
        ({"passes_on": False}, "not told what the Reviewer said"),
        ({"runs_anyway": True}, "still ran the code"),
    ],
)
def test_a_review_that_does_not_count_is_refused(mistake, advice):
    assert advice in review_first(reviewing(**mistake))


def telling(pick):
    @ak.driver
    def storyteller(ctx):
        row = yield ctx.execute(f"print(df.iloc[{pick(ctx)}])")
        return (yield ctx.ask("Writer", row.content))

    return storyteller


def test_chance_may_be_stored_but_not_taken_out():
    numbers = iter(random.sample(range(344), 10))
    assert survives_a_fork(telling(lambda ctx: ctx.once(lambda: next(numbers)))) is True
    assert "the same penguin" in survives_a_fork(telling(lambda ctx: 7))
