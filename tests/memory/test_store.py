import pickle
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import agentkernel as ak


@pytest.fixture
def memory(tmp_path):
    return ak.Memory(tmp_path / "memory.db")


def texts(records):
    return [record.text for record in records]


def on_disk(memory):
    return b"".join(path.read_bytes() for path in memory.path.parent.iterdir())


def test_it_lives_in_the_store_and_makes_no_file_until_it_is_written():
    memory = ak.Memory()
    assert (memory.df.empty, memory.search("anything"), list(Path().iterdir())) == (True, [], [])
    memory.add("Prices are in cents.")
    assert sorted(path.name for path in Path(".agentkernel").iterdir()) == [".gitignore", "memory.db"]
    assert ak.Memory().df.text.tolist() == ["Prices are in cents."]


def test_records_are_listed_by_kind_owner_and_day(memory):
    memory.add("Finish the audit", "plan", owner="ana", day=1)
    memory.add("The audit ran late", "reflection", owner="ana", day=2, importance=0.9)
    memory.add("Call the bank", "plan", owner="bo", day=2)
    assert texts(memory.records(kind="plan")) == ["Call the bank", "Finish the audit"]
    assert texts(memory.records(kind=["plan", "reflection"], owner="ana", day=2)) == ["The audit ran late"]
    assert texts(memory.search("auditing", owner="ana")) == ["The audit ran late", "Finish the audit"]
    assert memory.df.loc[2, ["kind", "owner", "day", "importance"]].tolist() == ["reflection", "ana", 2, 0.9]


def test_search_puts_the_relevant_record_first(memory):
    wanted = ["The café's supplier code is K-17.", "仓库在上海"]
    for text in [*wanted, *(f"The supplier visited on day {n}." for n in range(20))]:
        memory.add(text)
    assert texts(memory.search("What is the cafe supplier's code?"))[0] == wanted[0]
    assert texts(memory.search("仓库在哪里")) == [wanted[1]]
    assert memory.search("What is the weather?") == []


@pytest.mark.parametrize(
    "query", ['"rent', "rent NOT", "text: rent*", "NEAR(rent", "rent'; --", "^rent\0\ud800"]
)
def test_a_query_is_only_text(memory, query):
    memory.add("The rent is due.")
    assert texts(memory.search(query)) == ["The rent is due."]


def test_an_edit_keeps_the_id_and_changes_what_is_found(memory):
    id = memory.add("The rent is due in May.")
    memory.edit(memory.df.index[0], text="The lease ends in June.", importance=1)
    assert memory.search("rent") == []
    assert [(r.id, r.importance) for r in memory.search("lease")] == [(id, 1.0)]


def test_erased_text_is_gone_from_the_file_with_its_earlier_versions(memory):
    ids = [memory.add(f"note {n} " + "filler " * n) for n in range(30)]
    private = memory.add("zanzibarquux " * 2000, "experience", actions=["plughcode"])
    memory.edit(private, text="xyzzyfrob")
    assert all(word in on_disk(memory) for word in (b"zanzibarquux", b"xyzzyfrob", b"plughcode"))
    memory.erase(private)
    assert not any(word in on_disk(memory) for word in (b"anzibarquux", b"yzzyfrob", b"plughcode"))
    assert memory.df.index.tolist() == ids
    assert memory.add("A new record") > private


def test_erasing_is_all_or_nothing(memory):
    id = memory.add("Keep me")
    with pytest.raises(ak.Error, match="no record 99"):
        memory.erase([id, 99])
    assert len(memory.df) == 1


def test_keys_are_never_stored(memory, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "plain-looking-4471-value")
    shaped = "sk-" + "a1B2" * 8
    id = memory.add(f"Use {shaped}", "experience", actions=['password = "hunter2"'])
    memory.edit(id, plan="Log in with plain-looking-4471-value")
    assert not any(key in on_disk(memory) for key in (b"a1B2", b"a1b2", b"hunter2", b"4471"))


@pytest.mark.parametrize(
    "arguments",
    [
        {"text": " "},
        {"text": 3},
        {"text": "x" * 1_000_001},
        {"kind": "rumour"},
        {"importance": float("nan")},
        {"day": 1.5},
        {"actions": [1]},
        {"colour": "red"},
    ],
)
def test_a_bad_record_is_refused(memory, arguments):
    with pytest.raises(ak.Error, match="record"):
        memory.add(**{"text": "Fine"} | arguments)
    assert not memory.path.exists()


@pytest.mark.parametrize(
    ("statement", "message"),
    [("PRAGMA user_version = 2", "Upgrade"), ("PRAGMA application_id = 0", "not a memory")],
)
def test_a_newer_or_foreign_database_is_left_alone(memory, statement, message):
    memory.add("First")
    with closing(sqlite3.connect(memory.path)) as connection:
        connection.execute(statement)
    before = on_disk(memory)
    with pytest.raises(ak.Error, match=message):
        memory.add("Second")
    assert on_disk(memory) == before


def test_a_copy_is_private_and_pickles_with_its_records(memory):
    memory.add("Shared")
    copy = memory.copy()
    copy.add("Private")
    assert texts(pickle.loads(pickle.dumps(copy)).search("private shared")) == ["Private", "Shared"]
    assert texts(pickle.loads(pickle.dumps(memory)).records()) == ["Shared"]


def test_processes_write_and_erase_at_once(memory):
    program = """
import sys
from agentkernel.memory import Memory
memory = Memory(sys.argv[1])
print(flush=True), input()
for n in range(15):
    id = memory.add(f"note {n}", owner=sys.argv[2])
    assert memory.search("note", owner=sys.argv[2])
    if n % 5 == 0:
        memory.erase(id)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [
        subprocess.Popen([sys.executable, "-c", program, memory.path, owner], **pipes) for owner in "abc"
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
        writer.stdin.flush()
    for writer in writers:
        writer.communicate()
    assert [writer.returncode for writer in writers] == [0, 0, 0]
    assert memory.df.owner.value_counts().to_dict() == {"a": 12, "b": 12, "c": 12}
