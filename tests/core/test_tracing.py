import json

import pytest

import agentkernel as ak
from agentkernel.core.views import tracing
from tests.support import drivers
from tests.support.scripts import DONE, Script, program, run_code
from tests.support.tools import calling, start

trace = pytest.importorskip("opentelemetry.trace")
sdk = pytest.importorskip("opentelemetry.sdk.trace")

KEY = "sk-" + "made0up" * 4


@pytest.fixture
def spans(monkeypatch):
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    provider, exporter = sdk.TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)  # the public setter works once a process
    monkeypatch.delenv(tracing.CAPTURE, raising=False)
    return lambda name="": [span for span in exporter.get_finished_spans() if span.name.startswith(name)]


def look_up(city: str):
    if city == "Atlantis":
        raise KeyError(city)
    return f"sunny, says {KEY}"


def test_spans_mirror_the_steps(spans):
    with trace.get_tracer("mine").start_as_current_span("cell") as cell:
        run = run_code("x = 1")
    names = {span.context.span_id: span.name for span in spans()}
    assert [(names[span.parent.span_id], span.name) for span in spans(("chat", "execute_tool"))] == [
        ("invoke_agent Orchestrator", "chat scripted"),
        ("invoke_agent Coder", "chat scripted"),
        ("invoke_agent ComputerTerminal", "execute_tool execute"),
        ("invoke_agent Orchestrator", "chat scripted"),
        ("invoke_agent Orchestrator", "chat scripted"),
    ]
    root = spans("invoke_workflow team")[-1]
    assert (root.parent, root.attributes["agentkernel.run.status"]) == (cell.get_span_context(), "done")
    for span, step in zip(spans("invoke_agent"), list(run)[1:], strict=True):
        assert span.parent == root.context
        assert span.start_time / 1e9 == pytest.approx(step.started, abs=1e-5)
        assert (span.end_time - span.start_time) / 1e9 == pytest.approx(step.seconds, abs=1e-5)
        assert span.attributes["gen_ai.conversation.id"] == run.id
    for side, column in (("input", "tokens_in"), ("output", "tokens_out")):
        used = [span.attributes[f"gen_ai.usage.{side}_tokens"] for span in spans("chat")]
        assert used == list(run.calls[column])
    assert {span.kind for span in spans("chat")} == {trace.SpanKind.CLIENT}


def test_attribute_names_are_those_of_the_conventions(spans, monkeypatch):
    from opentelemetry.semconv._incubating.attributes import gen_ai_attributes

    monkeypatch.setenv(tracing.CAPTURE, "true")
    start(calling({"action": "look_up", "city": "Oslo"}), look_up)
    used = {name for span in spans() for name in span.attributes if name.startswith("gen_ai.")}
    assert len(used) > 10
    assert used <= {value for value in vars(gen_ai_attributes).values() if isinstance(value, str)}


def test_the_provider_comes_from_the_spec(spans):
    model = ak.Scripted(Script())
    model.name, model.spec = "small:1b", "azure:small:1b"
    ak.Team(model).start("Do it", namespace={}).step()
    assert spans("chat small:1b")[0].attributes["gen_ai.provider.name"] == "azure.ai.openai"


def test_errors_have_a_type_and_no_content_is_sent_by_default(spans):
    script = calling("Nonsense", {"action": "look_up", "city": "Atlantis"})
    start(script, look_up)
    program("x = 1").team(faults=ak.Faults(1, "model_error"), heal=False).start(
        "Do it", namespace={}
    ).finish()
    failed = [span for span in spans() if span.status.status_code is trace.StatusCode.ERROR]
    assert {(span.name, span.attributes["error.type"]) for span in failed} == {
        ("chat scripted", "MalformedReply"),
        ("chat scripted", "ModelError"),
        ("execute_tool look_up", "KeyError"),
        ("invoke_agent Tools", "KeyError"),
        ("invoke_agent Orchestrator", "RunFailed"),
        ("invoke_workflow team", "RunFailed"),
    }
    exported = "".join(span.to_json() for span in spans())
    assert not any(text in exported for text in ("Atlantis", "Nonsense", "Do it"))


def test_content_is_sent_when_asked_for_without_secrets(spans, monkeypatch):
    monkeypatch.setenv(tracing.CAPTURE, "SPAN_ONLY")
    start(calling({"action": "look_up", "city": "Oslo"}), look_up)
    chat, tool = spans("chat")[0].attributes, spans("execute_tool")[0].attributes
    assert "Task: Do it" in json.loads(chat["gen_ai.input.messages"])[1]["parts"][0]["content"]
    assert json.loads(chat["gen_ai.output.messages"])[0]["finish_reason"] == "stop"
    assert json.loads(tool["gen_ai.tool.call.arguments"]) == {"city": "Oslo"}
    assert tool["gen_ai.tool.call.result"].endswith("sunny, says [secret]")
    assert KEY not in "".join(span.to_json() for span in spans())


def test_a_waiting_action_is_not_a_call_and_the_decision_is_an_event(spans):
    run = start(calling({"action": "look_up", "city": "Oslo"}), look_up, ask="always")
    assert not spans("execute_tool")
    run.approve().finish()
    assert len(spans("execute_tool look_up")) == 1
    events = [event.name for span in spans() for event in span.events]
    assert events == ["agentkernel.user.start", "agentkernel.user.approve"]


def test_old_steps_are_not_sent_again(spans):
    run = run_code("x = 1")
    count = len(spans("invoke_agent"))
    ak.load(run.id)
    run.fork(at=3).step()
    assert len(spans("invoke_agent")) == count + 1
    assert spans("invoke_workflow")[-1].attributes["agentkernel.run.parent"] == run.id


def test_a_stored_run_can_be_audited_from_its_tables():
    script = calling("Nonsense", {"action": "look_up", "city": "Oslo"})
    script.replies["progress"] = DONE
    run = ak.load(start(script, look_up, ask="always").approve({"city": "Rome"}).finish().id)
    assert list(run.calls.messages) == [request.messages for request in script.requests]
    assert list(run.calls.query("error.notna()").reply) == ["Nonsense"]
    waited, decided, done = run.steps.content[2:5]
    assert "look_up(city='Oslo')" in waited
    assert decided == "Do this instead:\nlook_up(city='Rome')"
    assert done.startswith(run[4].data["action"])
    assert list(run.progress_ledger.reason) == [DONE["reason"]]
    assert run.steps.tokens_in.sum() == run.calls.tokens_in.sum() > 0
    assert run.steps.seconds.sum() > run.calls.seconds.sum() > 0


def test_a_users_driver_is_traced_under_its_name(spans):
    drivers.started().finish()
    assert [span.name for span in spans("invoke_workflow")][-1] == "invoke_workflow panel"
    assert (len(spans("chat")), len(spans("execute_tool")), len(spans("invoke_agent Ada"))) == (3, 1, 1)
