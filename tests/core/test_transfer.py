import sys
from pathlib import Path
from types import ModuleType

import pytest

import agentkernel as ak
from tests.support.scripts import Script, block, program, run_code

WRITE = "result = {0!r}\nopen('out.txt', 'w').write({0!r})"


def state(namespace):
    return namespace.get("result"), Path("out.txt").read_text() if Path("out.txt").exists() else None


@pytest.fixture
def family():
    run = run_code(WRITE.format("parent"), namespace={"untouched": [1]})
    return run, run.fork(2, replace=WRITE.format("fork")).finish()


def test_checkout_and_undo_touch_only_what_the_run_changed(family):
    run, fork = family
    namespace, untouched = run.namespace, run.namespace["untouched"]
    untouched.append("edited")
    assert fork.checkout().name.tolist() == ["out.txt", "result"]
    assert state(namespace) == ("fork", "fork")
    fork.undo()
    assert state(namespace) == ("parent", "parent")
    run.undo()
    assert state(namespace) == (None, None)
    assert run.undo().empty
    run.checkout()
    assert state(namespace) == ("parent", "parent")
    assert namespace["untouched"] is untouched
    assert untouched == [1, "edited"]


def test_siblings_can_be_checked_out_in_turn(family):
    run, fork = family
    fork.checkout()
    run.fork(2, replace=WRITE.format("sibling")).finish().checkout()
    assert state(run.namespace) == ("sibling", "sibling")


@pytest.mark.parametrize("verb", ["checkout", "undo"])
def test_the_users_change_is_refused_then_forced_then_got_back(family, verb):
    run, fork = family
    chosen = fork if verb == "checkout" else run
    run.namespace["result"] = "mine"
    Path("out.txt").write_text("mine too")
    with pytest.raises(ak.Error, match=r"file out\.txt, variable result"):
        getattr(chosen, verb)()
    assert state(run.namespace) == ("mine", "mine too")
    getattr(chosen, verb)(force=True)
    assert state(run.namespace) == (("fork", "fork") if verb == "checkout" else (None, None))
    ak.collect()
    chosen.recover()
    assert state(run.namespace) == ("mine", "mine too")


def test_undo_refuses_to_lose_an_edit_made_between_steps():
    namespace = {"items": []}
    run = program("items.append(1)", "items.append(2)").team().start("Do it", namespace=namespace)
    run.step(3)
    namespace["items"].append("mine")
    with pytest.raises(ak.Error, match="variable items"):
        run.finish().undo()


def test_aliases_come_back_as_aliases():
    shared = [1]
    run = run_code("a.append(2)", namespace={"a": shared, "b": {"k": shared}})
    run.undo()
    assert run.namespace["a"] == [1]
    assert run.namespace["b"]["k"] is run.namespace["a"]


def test_undo_goes_back_past_a_step_at_which_variables_shared_an_object():
    run = run_code("b.append(a)", "a.append(1)", namespace={"a": [], "b": []})
    run.undo()
    assert (run.namespace["a"], run.namespace["b"]) == ([], [])


def test_an_alias_that_replaced_an_equal_copy_is_undone():
    run = run_code("b = a if b else b", namespace={"a": [1], "b": [1]})
    run.undo()
    assert run.namespace["a"] is not run.namespace["b"]


def test_an_alias_of_something_that_the_user_edited_is_a_conflict():
    run = run_code("pass", namespace={"a": [1]})
    fork = run.fork(2, replace="b = a").finish()
    run.namespace["a"].append("mine")
    with pytest.raises(ak.Error, match="variable a"):
        fork.checkout()


def test_checked_out_functions_use_the_notebooks_variables():
    run = run_code("pass", namespace={"rate": 2})
    run.fork(2, replace="def scale(x):\n    return x * rate").finish().checkout()
    run.namespace["rate"] = 10
    assert run.namespace["scale"](1) == 10


def test_a_fork_that_was_not_checked_out_has_nothing_to_undo(family):
    with pytest.raises(ak.Error, match="not been checked out"):
        family[1].undo()


def test_a_corrupt_chunk_changes_nothing():
    run = run_code("pass")
    fork = run.fork(2, replace="import os\nbig = os.urandom(200_000)\nopen('a.txt', 'w').close()").finish()
    for chunk in Path(".agentkernel/chunks").glob("*/*"):
        chunk.write_bytes(b"rot")
    with pytest.raises(ak.Error, match="corrupt"):
        fork.checkout()
    assert "big" not in run.namespace
    assert not Path("a.txt").exists()


def test_undo_follows_recover(family):
    run, fork = family
    for verb, holder in [("checkout", "fork"), ("undo", "parent"), ("recover", "fork"), ("undo", "parent")]:
        getattr(fork, verb)()
        assert state(run.namespace) == (holder, holder)


def test_a_file_saved_while_the_model_thinks_is_the_users():
    def thinking(request):
        Path("paper.md").write_text("saved")
        return block("open('paper.md', 'a').write('!')\n1 / 0")

    run = Script(code=thinking).team(max_retries=0).start("Do it", namespace={}).finish()
    assert run.changes.empty
    assert Path("paper.md").read_text() == "saved"


def test_a_loaded_run_checks_out_into_a_fresh_main(monkeypatch):
    run = run_code("items.append(2)", namespace={"items": [1]})
    monkeypatch.setitem(sys.modules, "__main__", main := ModuleType("__main__"))
    ak.load(run.id).checkout()
    assert main.items == [1, 2]
