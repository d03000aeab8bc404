"""Child runs: another driver's steps, world, cost and approvals inside a function's run."""

import shutil
import subprocess
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

import pytest

import agentkernel as ak
from agentkernel.core.errors import ModelError
from tests.support.scripts import Script, block, text_of


@ak.driver
def worker(ctx):
    """Its task is lines of code, each of which a model repeats before it runs."""
    for line in ctx.task.splitlines():
        output = yield ctx.execute((yield ctx.ask("Ada", line)))
        ctx.record("lines", line=line)
    return " ".join([output.content.strip(), *ctx.messages()])


@ak.driver
def manager(ctx, driver, isolated=True, adopt=False):
    child = yield ctx.child(driver, ctx.task, isolated=isolated)
    ctx.record("children", status=child.status, x=child.namespace.get("x"))
    if adopt:
        yield ctx.adopt(child)
    after = yield ctx.execute("import os; print(x, sorted(set(os.listdir()) - {'.agentkernel'}))")
    return f"{child.answer} | {after.content.strip()}"


TASK = "y = x + 1; open('new.txt', 'w').write('1')\nx = y * int(open('new.txt').read()) * 10; print(x)"


def managed(**options):
    return manager(worker(model=ak.Scripted(text_of), ask="never"), **options)


def started(driver, task=TASK, **options):
    return driver.start(task, namespace={"x": 1}, **options)


def story(run):
    return [(step.kind, step.agent, step.content) for step in run]


def copies():
    return list(Path(".agentkernel/forks").glob("*/*"))


def test_an_isolated_child_works_in_a_copy_and_its_steps_are_the_parents():
    run = started(managed()).finish()
    assert (run.status, run.answer) == ("done", "20 | 1 []")
    assert [step.kind for step in run] == [
        "task",
        "task",
        *["ask", "execute"] * 2,
        "answer",
        "execute",
        "answer",
    ]
    assert run.table("children").to_dict("records") == [{"status": "done", "x": 20}]
    assert (len(run.calls), len(ak.runs()), "y" in run.namespace) == (2, 1, False)
    assert set(run.changes["name"]) <= {"os"}
    with pytest.raises(ak.Error, match="no lines"):
        run.table("lines")


@pytest.mark.parametrize("options", [{"isolated": False}, {"adopt": True}])
def test_shared_or_adopted_work_is_the_parents_and_can_be_undone(options):
    run = started(managed(**options)).finish()
    assert run.answer == "20 | 20 ['new.txt']"
    run.undo()
    assert (run.namespace["x"], "y" in run.namespace, Path("new.txt").exists()) == (1, False, False)


def test_adopting_leaves_what_the_user_has_changed_meanwhile():
    run = started(managed(adopt=True))
    run.step(4)
    run.namespace["x"] = 7
    assert run.finish().answer == "20 | 7 ['new.txt']"
    assert "Left out: variable x" in run.steps.query("kind == 'adopt'")["content"].item()


def test_a_path_in_a_variable_follows_the_child_and_comes_back():
    Path("data.txt").write_text("mine")
    task = "other = path.with_name('other.txt'); print(path.write_text('theirs'))"
    for adopt, expected in ((False, "mine"), (True, "theirs")):
        namespace = {"x": 1, "path": Path("data.txt").resolve()}
        managed(adopt=adopt).start(task, namespace=namespace).finish()
        assert Path("data.txt").read_text() == expected
    assert namespace["other"] == Path("other.txt").resolve()


@pytest.mark.parametrize("options", [{}, {"isolated": False}, {"adopt": True}])
@pytest.mark.parametrize("nested", [False, True])
def test_it_forks_and_loads_at_every_step(options, nested):
    driver = manager(managed(**options), **options) if nested else managed(**options)
    whole = started(driver).finish()
    assert whole.status == "done"
    for at in range(len(whole) - 1):
        assert story(whole.fork(at=at).finish()) == story(whole)
    whole.undo()
    run = started(driver)
    while run.status == "ready":
        run.step()
        run.close()
        ak.collect()
        run = ak.load(run.id, driver=driver)
    assert story(run) == story(whole)


@pytest.mark.parametrize("in_copy", [True, False])
def test_a_childs_task_reply_and_answer_can_be_replaced(in_copy):
    run = started(managed(isolated=in_copy)).finish()
    assert run.fork(at=1, replace="print(x + 4)").finish().answer.startswith("5 |")
    assert run.fork(at=4, replace="print(y)").finish().answer.startswith("2 |")
    assert run.fork(at=6, replace="Mine").finish().answer.startswith("Mine |")


@pytest.mark.parametrize("in_copy", [True, False])
def test_approvals_and_messages_reach_the_child(in_copy):
    driver = manager(worker(model=ak.Scripted(text_of), ask="always"), isolated=in_copy)
    run = started(driver, "print(x + 1)").finish()
    assert (run.status, run.pending.kind) == ("waiting", "execute")
    assert ak.load(run.id).pending == run.pending
    assert run.fork().deny("No.").finish().answer.startswith("I do not allow")
    assert run.fork().approve("print(9)").finish().answer.startswith("9 |")
    run.approve().step()
    assert run.say("Thanks").finish().answer == "2 Thanks | 1 []"


@pytest.mark.parametrize("nested", [False, True])
def test_the_parents_budget_stops_the_child_until_it_is_extended(nested):
    inner = managed() if nested else worker(model=ak.Scripted(text_of), ask="never")
    run = started(manager(inner, budget=ak.Budget(tokens=60))).finish()
    assert (run.status, run[-1].agent, len(run.calls)) == ("gave_up", "manager", 1)
    assert "budget of 60 tokens" in run.reason
    assert run.extend(budget=ak.Budget(tokens=1000)).finish().answer.startswith("20 |")


@pytest.mark.parametrize("nested", [False, True])
def test_a_parents_filters_apply_once_to_its_childs_calls_after_the_childs_own(nested):
    def adding(word):
        return lambda request: replace(
            request, messages=[{"role": "user", "content": text_of(request) + word}]
        )

    outer = adding(" + 20")
    inner = worker(model=ak.Scripted(text_of), ask="never", before_call=adding(" * 3"))
    inner = manager(inner, before_call=outer) if nested else inner
    printing = lambda request, reply: replace(reply, text=f"print({reply.text})")  # noqa: E731
    run = started(manager(inner, before_call=outer, after_call=printing), "x").finish()
    assert run.answer.startswith("23 |")


def test_a_childs_plan_can_be_reviewed():
    run = started(manager(Script().team(review_plan=True)), "Go").finish()
    assert (run.status, run.pending.kind, run.pending.text) == ("waiting", "plan", run[-1].content)
    assert run.approve().finish().answer.startswith("It ran.")


def test_the_childs_own_limit_ends_only_the_child():
    run = started(manager(worker(model=ak.Scripted(text_of), budget=ak.Budget(tokens=1)))).finish()
    assert (run.status, run.table("children")["status"].item()) == ("done", "gave_up")


def test_an_outage_is_tried_again_and_unusable_replies_end_the_child():
    replies = iter([ModelError("It is down."), "print(3)"])

    def flaky(request):
        if isinstance(reply := next(replies), Exception):
            raise reply
        return reply

    run = started(manager(worker(model=ak.Scripted(flaky))), "Go").finish()
    assert (run.status, run.reason) == ("failed", "It is down.")
    assert run.finish().answer == "3 | 1 []"
    run = started(manager(worker(model=ak.Scripted(lambda request: "")))).finish()
    assert (run.status, run.table("children")["status"].item()) == ("done", "failed")


@pytest.mark.parametrize("in_copy", [True, False])
def test_a_team_is_a_child_with_rollback_and_a_recording(in_copy):
    script = Script(code=[block("z = [x]\nfor w in z: 1 / 0"), block("print('w' in dir(), x)")])
    run = started(manager(script.team(), isolated=in_copy), "Try").finish()
    assert run.steps.query("kind == 'execute'")["content"].iloc[1].strip() == "False 1"
    played = started(manager(ak.Team(f"replay:{ak.record(run, '../run.json')}"), isolated=in_copy), "Try")
    assert (played.finish().answer, played.calls["reused"].all()) == (run.answer, True)
    assert ak.load(played.id).fork(at=3).finish().answer == run.answer


def test_another_model_reaches_the_child():
    fork = started(managed()).fork(model=ak.Scripted(lambda request: "print('other')"))
    assert fork.finish().answer.startswith("other |")


def test_a_childs_folder_goes_when_it_ends_or_its_run_is_deleted():
    ended = managed(adopt=True).start("x = 2", namespace={})
    ended.step(4)
    assert (ended[-1].kind, copies()) == ("answer", [])
    paused = started(managed())
    paused.step(3)
    assert copies()
    ak.delete(paused)
    assert not copies()


KILLED = """
    import os, sys
    import agentkernel as ak

    @ak.driver
    def worker(ctx):
        yield ctx.execute("x = 41; open('x.txt', 'w').write('1')")
        cut = yield ctx.execute("import os; os.kill(os.getpid(), 9)")
        last = yield ctx.execute("print(x + int(open('x.txt').read()))")
        return f"{cut.ok} {last.content.strip()}"

    @ak.driver
    def manager(ctx, driver):
        return (yield ctx.child(driver, "Go")).answer

    driver = manager(worker(model=ak.Scripted(str), ask="never"))
    run = driver.start("Go") if sys.argv[1] == "die" else ak.load(ak.runs().id[0], driver=driver)
    print(run.finish().answer, os.path.exists("x.txt"))
"""


def test_it_resumes_after_a_kill_in_a_childs_action():
    def process(mode):
        command = [sys.executable, "-c", textwrap.dedent(KILLED), mode]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert process("die").returncode == -9
    assert process("live").stdout == "False 42 False\n"


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_a_child_is_in_its_parents_sandbox(tmp_path_factory):
    (outside := tmp_path_factory.mktemp("outside") / "notes.txt").write_text("mine")
    task = f"import os; x += 1; print(os.path.exists({str(outside)!r}))"
    run = started(managed(sandbox=True, adopt=True), task).finish()
    run.close()
    assert run.answer == "False | 2 []"


@ak.driver
def misusing(ctx, how):
    child = yield ctx.child(worker(model=ak.Scripted(text_of)), "print(1)")
    yield how(ctx, child)


@pytest.mark.parametrize(
    ("how", "complaint"),
    [
        (lambda ctx, child: ctx.child(worker, "Go"), "Call it to get one"),
        (lambda ctx, child: ctx.child(managed(), " "), "a task in words"),
        (lambda ctx, child: ctx.adopt(ak.last()), "a run that ctx.child gave"),
        (lambda ctx, child: child.fork(), "can only be read"),
        (lambda ctx, child: child.say("More"), "can only be read"),
        (lambda ctx, child: child.checkout(), "can only be read"),
    ],
)
def test_misuse_fails_the_run_and_says_why(how, complaint):
    run = started(misusing(how, model=ak.Scripted(str))).finish()
    assert run.status == "failed"
    assert complaint in run.reason


def test_an_isolated_child_needs_snapshots():
    assert "snapshots=False" in started(managed(snapshots=False)).finish().reason
