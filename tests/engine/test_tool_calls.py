"""`ctx.ask` with tools or history, and `ctx.give_up`."""

from contextlib import closing

import pytest
from pydantic import BaseModel

import agentkernel as ak
from agentkernel.engine.functions import tool_calls
from tests.support.mcp_server import COMMAND
from tests.support.scripts import Script


class Price(BaseModel):
    euros: float


@ak.driver
def clerk(ctx, output=None):
    return (yield ctx.ask("Clerk", ctx.task, tools=ctx.tools, output=output))


class Till:
    def __init__(self):
        self.paid = []

    def pay(self, amount: int) -> str:
        """Pay some dollars."""
        self.paid.append(amount)
        return f"That was {amount * 0.9:g} euros."


PAY = {"action": "pay", "amount": 20}


def started(*replies, risk="reversible", **options):
    script, till = Script(ask=list(replies)), Till()
    driver = clerk(model=ak.Scripted(script), tools=[ak.Tool(till.pay, risk=risk)], **options)
    return driver.start("Pay up", namespace={}), script, till


def test_each_model_call_and_each_tool_call_is_a_step_and_a_fork_repeats_none():
    run, script, till = started(PAY, "Paid.")
    assert run.finish().answer == "Paid."
    assert [(step.kind, step.agent) for step in run][1:4] == [
        ("ask", "Clerk"),
        ("tool", "Clerk's tools"),
        ("ask", "Clerk"),
    ]
    assert "pay(amount: integer): Pay some dollars." in script.asked("ask")[0]
    assert [each["role"] for each in script.requests[1].messages] == ["user", "assistant", "user"]
    run.fork(at=2, replace="The card was declined.").finish()
    assert till.paid == [20] and "declined" in script.asked("ask")[-1]


@pytest.mark.parametrize(
    ("decide", "paid", "told"),
    [
        (lambda run: run.approve(), [20], "18 euros"),
        (lambda run: run.approve({"amount": 10}), [10], "9 euros"),
        (lambda run: run.deny("Too dear"), [], "Too dear"),
    ],
)
def test_a_risky_call_waits_for_approval(decide, paid, told):
    run, script, till = started(PAY, "Over.", risk="irreversible")
    assert (run.finish().status, run.pending.text, till.paid) == ("waiting", "pay(amount=20)", [])
    assert decide(run).finish().answer == "Over."
    assert till.paid == paid and told in script.asked("ask")[-1]


@pytest.mark.parametrize(
    ("call", "told"),
    [({"action": "steal"}, "must be one of: pay"), (PAY | {"amount": "x"}, "Wrong arguments")],
)
def test_the_model_is_told_of_a_bad_call(call, told):
    run, script, till = started(call, "Sorry.")
    assert (run.finish().answer, run[2].ok, till.paid) == ("Sorry.", False, [])
    assert told in script.asked("ask")[-1]


def test_a_call_that_is_only_quoted_is_not_made():
    run, _, till = started('I would send {"action": "pay", "amount": 20} if you asked.')
    assert (run.finish().status, till.paid) == ("done", [])


@pytest.mark.parametrize("replies", [[{"euros": 18}], ["Eighteen.", {"euros": 18}]])
def test_the_reply_after_tools_may_be_structured(replies):
    run, script, _ = started(PAY, *replies, output=Price)
    assert run.finish().answer == '{"euros":18.0}'
    assert "18 euros" in script.asked("ask")[-1]


def test_endless_calls_give_up(monkeypatch):
    monkeypatch.setattr(tool_calls, "MAX_TOOL_CALLS", 2)
    run, _, till = started(PAY, PAY, PAY, "Paid.")
    assert (run.finish().status, run.reason) == ("gave_up", "Stopped because Clerk made 2 tool calls.")
    assert (run.extend(rounds=1).finish().answer, till.paid) == ("Paid.", [20] * 3)


def test_a_servers_tools_are_called():
    script = Script(ask=[{"action": "total", "lines": []}, "Done."])
    with closing(ak.MCP(COMMAND)) as server:
        run = clerk(model=ak.Scripted(script), tools=[server], ask="never").start("Add").finish()
    assert run.answer == "Done." and "sum 0" in run[2].content


def test_an_output_may_have_a_field_named_action():
    class Move(BaseModel):
        action: str

    run, _, till = started(PAY, {"action": "leave"}, output=Move)
    assert (run.finish().answer, till.paid) == ('{"action":"leave"}', [20])


def test_a_structured_ask_with_history_sees_the_steps_and_can_be_replaced():
    @ak.driver
    def pricing(ctx):
        yield ctx.execute("print(6 * 3)")
        return (yield ctx.ask("Clerk", "What is the price?", history=True, output=Price)).euros

    script = Script(ask={"euros": 18})
    run = pricing(model=ak.Scripted(script)).start("Price it", namespace={}).finish()
    assert run.answer == "18.0" and "Output:\n18" in script.asked("ask")[0]
    assert run.fork(at=2, replace={"euros": 5}).finish().answer == "5.0"


def test_a_function_gives_up_and_is_told_how_many_rounds_were_added():
    @ak.driver
    def stubborn(ctx):
        first = yield ctx.give_up("nobody agreed", "Half of it")
        return first, (yield ctx.give_up("they still differ"))

    run = stubborn(model=ak.Scripted(str)).start("Agree").finish()
    assert (run.status, run.reason) == ("gave_up", "Stopped because nobody agreed.")
    assert "Half of it" in run.answer
    assert run.extend(budget=ak.Budget(tokens=5)).finish().reason == "Stopped because nobody agreed."
    assert run.extend(rounds=2).finish().reason == "Stopped because they still differ."
    assert run.extend(rounds=3).finish().answer == "(2, 3)"
