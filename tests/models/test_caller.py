import pytest

import agentkernel as ak
from agentkernel.core.errors import ModelError
from agentkernel.models.base import ContextOverflow, prompt_tokens
from agentkernel.models.caller import TransientFailure
from tests.support.scripts import DONE, Script, block, go_on, program


def finish(script, **options):
    return script.team(**options).start("Do it", namespace={}).finish()


def raising(error):
    def reply(request):
        raise error

    return reply


@pytest.mark.parametrize(
    ("bad", "complaint"),
    [
        ({}, 'lacks "done"'),
        ({k: v for k, v in go_on().items() if k != "next_agent"}, 'lacks "next_agent"'),
        (go_on(agent="Wizard"), "must be one of Coder, ComputerTerminal"),
        (DONE | {"done": "probably"}, "must be true or false"),
        (DONE | {"done": 1}, "must be true or false"),
        (None, "was empty"),
        (ak.Reply('{"done": true}', cut_off=True), "cut off"),
    ],
)
def test_a_bad_ledger_is_asked_for_again_with_the_reason(bad, complaint):
    script = Script(progress=[bad, DONE])
    run = finish(script)
    assert run.status == "done"
    assert complaint in script.asked("progress")[1]
    assert run.calls.query("purpose == 'progress'").retries.tolist() == [0, 1]


def test_flags_and_names_are_read_by_meaning():
    run = finish(Script(progress=[go_on(agent=" coder ", done="false"), DONE | {"done": "True"}]))
    assert run.progress_ledger.done.tolist() == [False, True]
    assert run.progress_ledger.next_agent[0] == "Coder"


def test_replies_that_stay_bad_leave_a_run_that_can_go_on():
    run = finish(Script(progress=["one", "two", "three", DONE]))
    assert (run.status, run[-1].kind) == ("failed", "progress")
    assert run.calls.reply.tolist()[-3:] == ["one", "two", "three"]
    assert run.finish().status == "done"
    assert run.steps.kind.tolist().count("execute") == 1


def test_code_that_was_cut_off_never_runs_and_the_retry_has_more_room():
    script = Script(code=[ak.Reply(block("x = 1"), cut_off=True), block("y = 2")])
    run = finish(script)
    assert run.changes.name.tolist() == ["y"]
    first, second = (request.max_tokens for request in script.requests if request.purpose == "code")
    assert second > first


@pytest.mark.parametrize("named", [1500, None])
def test_a_window_smaller_than_stated_is_learned(named):
    script = program(*["print('word ' * 2000, 1)", "print('word ' * 2000, 2)"])

    def small_server(request):
        if prompt_tokens(request) > 1500:
            raise ContextOverflow("too long", named)
        return script(request)

    run = ak.Team(ak.Scripted(small_server)).start("Do it", namespace={}).finish()
    assert run.status == "done"
    assert run.calls.error.notna().any()
    assert run[3].content.count("word") == 2000


def test_only_passing_failures_are_tried_again():
    assert finish(Script(answer=[raising(TransientFailure("busy")), "Fine."])).answer == "Fine."
    script = Script(answer=[raising(ModelError("No credit.")), "Fine."])
    run = finish(script)
    assert (run.status, run.reason, len(script.asked("answer"))) == ("failed", "No credit.", 1)


def test_a_failing_provider_falls_over_and_is_then_left_alone():
    tried = []

    class Down:
        name, context = "down", 8192

        def complete(self, request):
            tried.append(request.purpose)
            raise ModelError("503")

    run = ak.Team(Down(), fallback=ak.Scripted(Script())).start("Do it", namespace={}).finish()
    assert run.status == "done"
    assert tried == ["plan", "code"]


def test_hooks_change_or_stop_calls():
    from dataclasses import replace

    def before(request):
        return replace(request, messages=[*request.messages, {"role": "user", "content": "Be kind."}])

    def after(request, reply):
        return replace(reply, text="[filtered]") if request.purpose == "answer" else None

    run = finish(Script(), before_call=before, after_call=after)
    assert run.answer == "[filtered]"
    assert all(messages[-1]["content"] == "Be kind." for messages in run.calls.messages)

    script = Script()
    run = finish(script, before_call=raising(ValueError("personal data")), fallback=ak.Scripted(script))
    assert run.status == "failed"
    assert "personal data" in run.reason
    assert not script.requests
