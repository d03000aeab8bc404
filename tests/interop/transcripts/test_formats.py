"""Each format of log becomes the right steps, answer, labels and ledgers."""

import gzip
import json
from pathlib import Path

import pytest

import agentkernel as ak
from tests.support.logs import PLAN, PNG, chat, ledger, magentic_one, write
from tests.support.scripts import run_code

REAL_LOGS = Path(__file__).parents[4] / "shared/data/transcripts"


def imported(*documents, name="log.json"):
    (run,) = ak.import_runs(write(name, *documents))
    return run


def test_a_chat_has_a_step_for_each_message():
    run = imported({"messages": chat(), "model": "gpt-x", "metadata": {"correct": True}})
    assert (run.task, run.answer, run.status, run.name) == ("What is 2 + 3?", "5", "done", "log")
    assert list(run.steps.kind) == ["system", "task", "tool_calls", "tool", "message"]
    assert (run[2].content, run[3].agent) == ('add({"x": 2, "y": 3})', "add")
    assert run.calls.tool_calls[0] == (ak.ToolCall("add", '{"x": 2, "y": 3}', "c1"),)
    assert list(run.calls.model) == ["gpt-x"] * 2 and run[4].tokens_in == 30 and run[4].cost is None
    assert run.labels == {"model": "gpt-x", "metadata": {"correct": True}, "correct": True}
    assert run.task_ledger.empty and run.progress_ledger.empty


@pytest.mark.parametrize(
    ("name", "documents", "names"),
    [
        ("a.json", [chat()], ["a"]),
        ("a.jsonl", chat(), ["a"]),
        ("a.json", chat(), ["a"]),
        ("a.jsonl", [{"messages": chat()}] * 2, ["a:1", "a:2"]),
        ("a.jsonl", [chat()], ["a:1"]),
        ("a.json", [[{"messages": chat()}, chat()]], ["a:1", "a:2"]),
        ("a.log", [{"messages": chat()[:-1], "response": {"choices": [{"message": chat()[-1]}]}}], ["a"]),
    ],
)
def test_the_layout_of_a_file_is_told_from_its_content(name, documents, names):
    runs = ak.import_runs(write(name, *documents))
    assert [(run.name, len(run), run.answer) for run in runs] == [(each, 5, "5") for each in names]
    assert len({run.id for run in runs}) == len(names)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz"])
def test_text_is_read_as_windows_and_gzip_write_it(encoding, name):
    lines = (json.dumps(each, ensure_ascii=False) for each in chat("Größe\u2028?"))
    data = "\r\n\r\n".join(lines).encode(encoding)
    Path(name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    assert [(run.name, run.task) for run in ak.import_runs(".")] == [("a", "Größe\u2028?")]


def test_parts_of_a_message_are_kept_and_no_address_is_fetched():
    parts = [
        {"type": "text", "text": "Look"},
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}},
        {"type": "image_url", "image_url": {"url": "https://example.invalid/a.png"}},
        {"type": "novel", "value": 1},
    ]
    reply = {"role": "assistant", "content": "Red.", "reasoning_content": "Hm.", "weight": 0}
    run = imported([{"role": "user", "content": parts}, reply])
    assert run[0].content == 'Look\n[image: https://example.invalid/a.png]\n{"type": "novel", "value": 1}'
    assert run[0].outputs == ({"image/png": PNG},)
    assert (run[1].content, run[1].data["weight"], run.answer) == ("<think>\nHm.\n</think>\nRed.", 0, "Red.")


def test_items_of_the_responses_api():
    run = imported(
        [
            {"role": "user", "content": [{"type": "input_text", "text": "Add"}]},
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
            {"type": "function_call", "call_id": "c", "name": "add", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "c", "output": "5"},
        ]
    )
    assert list(run.steps.content) == ["Add", "Hm.", "add({})", "5"] and run[3].agent == "add"
    assert (run.status, run.answer, run.reason) == ("gave_up", None, "The log ends with no answer.")


def test_a_group_chat_of_the_old_autogen_keeps_its_speakers():
    said = [
        ("assistant", "Ada", "Try 4."),
        ("user", "Bo", "It is 5. TERMINATE"),
        ("user", "Ada", "TERMINATE"),
    ]
    history = [{"role": role, "name": name, "content": text} for role, name, text in said]
    run = imported({"question": "2 + 3?", "history": history})
    assert (list(run.steps.agent), run.task, run.answer) == (["Ada", "Bo", "Ada"], "2 + 3?", "It is 5.")


AUTOGEN = [
    {"type": "TextMessage", "source": "user", "content": "Add", "created_at": "2025-01-01T00:00:00Z"},
    {"type": "TextMessage", "source": "MagenticOneOrchestrator", "content": PLAN},
    {
        "type": "ToolCallRequestEvent",
        "source": "coder",
        "models_usage": {"prompt_tokens": 7, "completion_tokens": 3},
        "content": [
            {"id": "a", "name": "add", "arguments": "{}"},
            {"id": "b", "name": "div", "arguments": ""},
        ],
    },
    {
        "type": "ToolCallExecutionEvent",
        "source": "coder",
        "content": [{"call_id": "a", "content": "5"}, {"call_id": "b", "content": "By 0", "is_error": True}],
    },
    {"type": "CodeExecutionEvent", "source": "coder", "result": {"exit_code": 1, "output": "Oops"}},
    {"type": "ModelClientStreamingChunkEvent", "source": "coder", "content": "It"},
    {"type": "MultiModalMessage", "source": "coder", "content": ["It is 5.", {"data": PNG}]},
]


@pytest.mark.parametrize(
    "document",
    [AUTOGEN, {"messages": AUTOGEN}, {"agent_states": {"coder": {}, "manager": {"message_thread": AUTOGEN}}}],
)
def test_autogens_messages(document):
    run = imported(document)
    assert list(run.steps.kind) == ["task", "plan", "tool_calls", "tool", "tool", "execute", "message"]
    assert [(step.agent, step.ok) for step in list(run)[3:6]] == [
        ("add", True),
        ("div", False),
        ("coder", False),
    ]
    assert (run.answer, run[-1].outputs, run[0].started) == ("It is 5.", ({"image/png": PNG},), 1735689600)
    assert (run[2].tokens_in, run[2].tokens_out, len(run.task_ledger)) == (7, 3, 5)


def test_an_autogen_team_that_hit_a_limit_gave_up():
    run = imported({"messages": AUTOGEN, "stop_reason": "Maximum number of turns 2 reached."})
    assert (run.status, run.reason) == ("gave_up", "Maximum number of turns 2 reached.")


def test_magentic_ones_ledgers_become_a_teams_tables():
    run, ours = imported(magentic_one()), run_code("x = 1")
    assert (run.task, run.answer, run.status) == ("How long is the Rhine?", "1233 km", "done")
    assert run[int(run.labels["mistake_step"])].agent == run.labels["mistake_agent"]
    entries = [
        ["given", None, "The river is the Rhine."],
        ["look_up", None, "Its length. An atlas has it."],
        ["guess", None, "About 1,200 km."],
        ["plan", "WebSurfer", "Search: Ask WebSurfer for the length."],
        ["plan", None, "Report it."],
    ]
    assert run.task_ledger.to_numpy().tolist() == [[*at, *row] for at in ((1, 1), (2, 8)) for row in entries]
    assert run.progress_ledger.iloc[:, :6].to_numpy().tolist() == [
        [1, 2, False, False, True, 0],
        [2, 5, False, True, True, 1],
        [3, 6, False, False, True, 1],
        [4, 7, False, False, False, 2],
        [5, 9, True, False, True, 0],
    ]
    stalled = ["WebSurfer", "Search.", "Why is_request_satisfied. Why is_in_loop."]
    assert list(run.progress_ledger.iloc[1, 6:]) == stalled
    assert run.task_ledger.dtypes.equals(ours.task_ledger.dtypes)
    assert run.progress_ledger.dtypes.equals(ours.progress_ledger.dtypes)


def test_magentic_ones_own_log_has_tokens():
    def event(source, message):
        return {"type": "OrchestrationEvent", "source": source, "message": message}

    run = imported(
        {"type": "LLMCallEvent", "prompt_tokens": 9, "completion_tokens": 4},
        event("Orchestrator (thought)", f"Initial plan:\n{PLAN}"),
        event("Orchestrator (thought)", ledger()),
        event("Orchestrator (termination condition)", "Max rounds (1) reached."),
        name="log.jsonl",
    )
    assert (run.task, run.status, run.reason) == (
        "How long is the Rhine?",
        "gave_up",
        "Max rounds (1) reached.",
    )
    assert list(run.steps.tokens_in) == [9, 0, 0] and len(run.progress_ledger) == 1


def test_a_magentic_one_log_that_stops_early_keeps_the_answer_that_was_printed():
    turns = [
        {"role": "human", "content": "How long is the Rhine?"},
        {"role": "Orchestrator (thought)", "content": ledger()},
        {"role": "WebSurfer", "content": "The page is blank.\nFINAL ANSWER: 900 km"},
    ]
    run = imported({"history": turns})
    assert (run.status, run.answer, run.source) == ("gave_up", "900 km", str(Path("log.json").resolve()))
    assert run.reason == "The log ends before the Orchestrator had finished."


@pytest.mark.skipif(not REAL_LOGS.is_dir(), reason="needs the logs of Who&When in ../shared/data")
def test_real_logs_of_magentic_one():
    runs = {run.name: run for run in ak.import_runs(REAL_LOGS)}
    assert {name: (run.status, run.answer[:12], len(run.progress_ledger)) for name, run in runs.items()} == {
        "6": ("done", "1080000000", 2),
        "13": ("gave_up", "70", 13),
        "28": ("gave_up", "12 Steps Dow", 8),
        "32": ("done", "http://mart.", 3),
        "48": ("gave_up", "20", 1),
        "57": ("gave_up", "Once Upon a ", 4),
    }
    for run in runs.values():
        log = json.loads(Path(run.source).read_bytes())
        turns = log.pop("history")
        assert run.labels == log and len(run) == len(turns)
        for row in run.progress_ledger.itertuples():
            text = turns[row.step]["content"]
            theirs = json.loads(text[text.index("{") : text.index("\n}") + 2])
            ours = [row.done, row.looping, row.progressing, row.next_agent, row.instruction]
            assert ours == [question["answer"] for question in theirs.values()]
        assert not run.task_ledger.text.str.contains("Warning|ledger_response").any()
    assert list(runs["13"].progress_ledger.stalls) == [0, 0, 0, 0, 1, 1, 2, 3, 4, 0, 0, 0, 0]
    assert runs["13"].task_ledger.groupby("version").step.first().to_dict() == {1: 1, 2: 35}
    assert runs["6"].task_ledger.kind.value_counts().to_dict() == {"given": 3, "look_up": 1, "plan": 4}
    assert list(runs["57"].task_ledger.kind.value_counts(sort=False)) == [5, 3, 2, 2, 8]
