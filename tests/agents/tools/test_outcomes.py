"""A call that failed but may have acted is not repeated unasked."""

import time
import urllib.error
from pathlib import Path

import httpx2
import pytest
import requests

import agentkernel as ak
from tests.support.researcher import Web, serving
from tests.support.scripts import DONE, Script, plan


def paying(then, **options):
    """Run a tool that pays and then calls `then`. Returns the run, the payments and the script."""
    paid = []

    def pay(amount: int):
        paid.append(amount)
        then()

    script = Script(plan=plan("Tools"), tool={"action": "pay", "amount": 5}, progress=DONE)
    team = script.team(agents=[], tools=[ak.Tool(pay, timeout=options.pop("timeout", 60))], **options)
    return team.start("Pay 5", namespace={}).finish(), paid, script


def raising(error, cause=None):
    def fail():
        raise error from cause

    return fail


@pytest.mark.parametrize(
    "then",
    [
        raising(TimeoutError("no reply")),
        raising(BrokenPipeError()),
        raising(requests.ReadTimeout()),
        raising(requests.ConnectionError()),
        raising(httpx2.ReadError("reset")),
        raising(urllib.error.URLError("timed out")),
        raising(RuntimeError("the payment failed"), httpx2.ReadTimeout("slow")),
    ],
)
def test_a_call_with_no_answer_waits_before_the_next(then):
    run, paid, script = paying(then)
    assert (run.status, paid) == ("waiting", [5])
    assert "may have acted" in run.reason
    assert "may have acted" in script.asked("tool")[1]
    assert (run.approve().finish().status, paid) == ("waiting", [5, 5])


def test_a_call_that_passed_its_time_limit_waits_before_the_next():
    run, paid, _ = paying(lambda: time.sleep(60), timeout=0.5)
    assert (run.status, paid) == ("waiting", [5])


def test_a_call_that_was_seen_to_act_says_what_it_did(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(Web) as web:
        run, _, _ = paying(
            lambda: requests.post(f"http://127.0.0.1:{web.server_address[1]}/pay").json()["id"]
        )
    assert (run.status, web.received) == ("waiting", ["POST"])
    assert "not rolled back: it sends a POST" in run[2].content


@pytest.mark.parametrize(("error", "ask"), [(KeyError("id"), "risky"), (TimeoutError(), "never")])
def test_other_failures_are_tried_again(error, ask):
    run, paid, _ = paying(raising(error), ask=ask)
    assert (run.status, paid, run[2].data["wrote"]) == ("done", [5, 5, 5], [])


@pytest.mark.filterwarnings("ignore:Run .* has no copy")
def test_a_forks_tool_does_not_write_through_a_link_to_its_parent():
    Path("paper.ipynb").write_text("{}")
    run, _, _ = paying(lambda: Path("paper.ipynb").write_text("changed"), max_retries=0)
    Path("paper.ipynb").write_text("{}")
    assert "The tool was stopped" in run.fork(at=1).finish()[2].content
    assert Path("paper.ipynb").read_text() == "{}"
