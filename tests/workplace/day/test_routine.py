"""An employee's day: hours, plans, attempts, reflection and memory."""

import agentkernel as ak
from agentkernel.workplace import WorkTask
from tests.support.scripts import DONE
from tests.support.workdays import Office, begun, listed, requests, task_of, until


def test_work_stops_at_closing_time_and_goes_on_in_the_morning():
    office = Office()
    worker = office.team()
    day = office.run(["Run: x = 1", "Run: y = 2"], [ak.Employee("ada", hours=(8, 8.5), worker=worker)])
    own = day.steps.dropna(subset="employee")
    times = own.query("kind != 'evening'")["time"].dt.strftime("%H:%M")
    assert (times.min(), times.max()) == ("08:00", "08:28")
    assert own["time"].is_monotonic_increasing
    assert day.board.attempts.tolist() == [1, 1]
    assert day.board.started["T002"].day < day.board.ended["T002"].day


def test_the_limit_of_days_ends_the_run_and_can_be_raised():
    day = Office().run([WorkTask("A", "Now"), WorkTask("B", "Later", arrives="day 2 10:00")], days=1)
    assert (day.status, day.reason) == ("gave_up", "Stopped because the limit of 1 day was hit.")
    assert day.board.status.tolist() == ["done", "upcoming"]
    assert day.extend(rounds=1).finish().status == "done"
    assert f"{day.board.started['B']:%a %H}" == "Tue 10"


def test_the_plan_serves_objectives_and_an_urgent_arrival_changes_it():
    tasks = [WorkTask(name, "Routine") for name in "ABC"] + [
        WorkTask("U", "Fire", priority=1, arrives="09:10")
    ]
    office = Office()
    day = office.run(tasks)
    assert begun(day) == ["A", "U", "B", "C"]
    first, second = office.asked("agenda")
    assert "Keep the books straight." in first
    assert "U has come in" in second


def test_a_task_takes_the_priority_of_what_waits_for_it():
    tasks = [
        WorkTask("A", "Middling"),
        WorkTask("B", "Low", priority=5),
        WorkTask("C", "Top", priority=1, needs="B"),
    ]
    assert begun(Office().run(tasks)) == ["B", "A", "C"]


def test_the_models_order_is_followed_and_an_unusable_one_falls_back_to_urgency():
    tasks = [WorkTask("A", "Low", priority=4), WorkTask("B", "High", priority=2)]
    assert begun(Office(agenda={"tasks": ["A", "B"]}).run(tasks)) == ["A", "B"]
    day = Office(agenda={"tasks": ["nonsense"]}, track="no JSON", reflect="none").run(tasks)
    assert (begun(day), day.status) == (["B", "A"], "done")
    assert set(day.steps.query("not ok")["kind"]) == {"agenda", "track", "evening"}


def test_a_task_that_keeps_failing_is_set_aside_and_blocks_its_dependants():
    tasks = [
        WorkTask("bad", "Never right", check=lambda: False),
        WorkTask("next", "Needs it", needs=["bad"], employee="ben"),
        WorkTask("last", "Needs that", needs=["next"]),
        WorkTask("other", "Stands alone"),
    ]
    day = Office(track={"note": "Try the other column."}).run(tasks, ["ada", "ben"])
    assert day.board.status.tolist() == ["set aside", "blocked", "blocked", "done"]
    assert day.board.attempts.tolist() == [3, 0, 0, 1]
    assert day.board.note["next"] == "It needs bad."
    assert (day.status, day.answer.splitlines()[1:]) == (
        "gave_up",
        ["Set aside: bad.", "Blocked: next, last."],
    )
    assert "An earlier attempt failed: It did not pass" in requests(day, task="bad", purpose="plan")[1]
    assert "Try the other column." in requests(day, task="bad", purpose="outline")[1]


def test_extending_gives_a_task_that_was_set_aside_another_attempt():
    verdicts = iter([False, True])
    tasks = [WorkTask("A", "Hard", check=lambda: next(verdicts)), WorkTask("B", "After", needs=["A"])]
    day = Office().run(tasks, max_attempts=1)
    assert day.extend(rounds=1).finish().board.status.tolist() == ["done", "done"]


def test_unusable_replies_fail_the_task_but_a_model_that_is_down_stops_the_run():
    for flat in (False, True):
        office = Office(progress=lambda request: "nonsense" if task_of(request) == "Odd" else DONE)
        assert office.run(["Odd", "Even"], flat=flat).board.status.tolist() == ["set aside", "done"]

    def down(request):
        raise ConnectionError("no server")

    office = Office(code=down)
    day = office.run(["One"])
    assert (day.status, day.board.attempts["T001"]) == ("failed", 1)
    office.replies["code"] = "Fine."
    assert day.finish().board.attempts.tolist() == [1]


def test_the_evenings_reflection_is_used_the_next_day():
    tasks = [WorkTask("A", "Today"), WorkTask("B", "Tomorrow", arrives="day 2 09:00")]
    office = Office(reflect={"lessons": ["Check the units twice."]})
    day = office.run(tasks)
    assert ["Check the units twice." in text for text in office.asked("agenda")] == [False, True]
    assert "Day 1. Done: A." in office.asked("agenda")[1]
    assert "Check the units twice." in requests(day, task="B", purpose="plan")[0]


def test_a_summary_keeps_a_message_word_for_word_where_dropping_old_notes_loses_it():
    fact = "Use the blue folder for whatever concerns Harbourside."
    for summaries in (True, False):
        office = Office(answer="Entry 17 was saved, and all of it went much as one would have thought. " * 3)
        workday = office.workday(["Chore"] * 20, context=2500, flat=True, subagents=True, summaries=summaries)
        day = workday.start().say(fact).finish()
        assert (fact in office.asked("choose")[-1]) == summaries
        assert (day.steps["kind"] == "summary").sum() >= 2 * summaries


def test_only_work_that_passed_its_check_becomes_experience():
    def task(name, column, **more):
        return WorkTask(name, f"Run: print('the mean of the column', '{column}')", **more)

    tasks = [
        task("A", "a_1", check=lambda: False),
        task("B", "b_2"),
        task("C", "c_3"),
        WorkTask("D", "Book a room"),
    ]
    day = Office().run(tasks, max_attempts=1)
    offered = {name: requests(day, task=name, purpose="code")[0] for name in "BCD"}
    assert "solved before" not in offered["B"] + offered["D"]
    assert "```python\nprint('the mean of the column', 'b_2')\n```" in offered["C"]
    assert "a_1" not in offered["C"]


def test_a_memory_outlasts_the_run_and_is_one_employees_own(tmp_path):
    memory = ak.Memory(tmp_path / "memory.db")
    first = Office().run(["Run: print('the total of', 'a_1')"], memory=memory)
    assert set(memory.df["kind"]) == {"experience", "plan", "summary", "reflection"}
    for name in ("ben", "ada"):
        text = requests(
            Office().run(["Run: print('the total of', 'b_2')"], [name], memory=memory), purpose="code"
        )[0]
        assert ("a_1" in text, "Start earlier." in text) == (name == "ada",) * 2
    count = len(memory.df)
    fork = first.fork(at=1).finish()
    assert len(memory.df) == count
    assert requests(fork) == requests(first)


def test_a_small_model_gets_short_requests_and_fewer_of_them():
    office = Office(agenda=lambda request: {"tasks": listed(request)})
    workday = office.workday(["Count the chairs"])
    workday.models["ada"].small = True
    day = until(workday.start(), lambda step: step.kind == "task" and step.index)
    assert day[-1].content == "Count the chairs"
    assert "outline" not in set(day.finish().steps["kind"])
