import csv
import io
import json
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import agentkernel as ak
from agentkernel.evals.tasks.loading import checked_tasks

ROWS = [
    ["id", "prompt", "expected", "level"],
    ["007", 'Say "café", then; stop, now,\n  please', "007", "1"],
    ["total", "Which continent?", "NA", "2"],
    ["1e3", "=1+1", "1.50", "2"],
]
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
TASKS = [ak.Task(*row[:3], tags={"level": int(row[3])}) for row in ROWS[1:]]
JSONL = "\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS)


def table(rows=ROWS, **options):
    csv.writer(text := io.StringIO(), **options).writerows(rows)
    return text.getvalue()


def saved(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


@pytest.mark.filterwarnings("ignore:.*not UTF-8")
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", table()),
        ("t.csv", table().encode("utf-8-sig")),
        ("t.csv", table(delimiter=";").encode("cp1252")),
        ("t.txt", table(delimiter="\t").encode("utf-16")),
        ("t.csv", "sep=;\r\n" + table(delimiter=";")),
        ("t.csv", table([["Task", "", "", ""], [], *ROWS, [""] * 4])),
        ("t.csv", table([["[Draft] quiz"], *ROWS])),
        ("t.csv", table([["", *row, ""] for row in ROWS])),
        ("t.csv", table([*ROWS[:2], ROWS[0], *ROWS[2:]])),
        ("t.csv", table([[" Task ID", "Question", "ANSWER ", "level"], *ROWS[1:]])),
        ("t.jsonl", JSONL),
        ("t.jsonl", f"\n{JSONL}\n\n".replace("\n", "\r\n").encode("utf-16")),
        ("t.json", json.dumps(RECORDS, indent=2)),
    ],
    ids=range(13),
)
def test_files_load_the_same_however_they_were_saved(name, content):
    assert checked_tasks(saved(name, content)) == TASKS


def test_a_workbook():
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Tasks")
    for row in [["id", "prompt", "expected"], [1, "Add", 0.1 + 0.2], ["02", "Count", 0], [3, None, 1]]:
        sheet.append(row)
    book.save("t.xlsx")
    with pytest.raises(ak.Error, match="row 4: the field 'prompt' is empty"):
        ak.read_tasks("t.xlsx")
    sheet.delete_rows(4)
    book.save("t.xlsx")
    assert ak.read_tasks("t.xlsx") == [ak.Task(1, "Add", "0.3"), ak.Task("02", "Count", "0")]


def test_a_dataframe():
    assert (
        checked_tasks(pd.DataFrame(RECORDS)) == checked_tasks(pd.DataFrame(RECORDS).set_index("id")) == TASKS
    )
    frame = pd.DataFrame({"prompt": ["a", "b"], "expected": [42, None], "inputs": [{"n": 1}, None]})
    with pytest.warns(UserWarning, match="1 task, first in row 1"):
        assert ak.read_tasks(frame) == [ak.Task(1, "a", "42", inputs={"n": 1}), ak.Task(2, "b")]


def test_a_tag_is_a_number_only_if_its_whole_column_is():
    tasks = ak.read_tasks(saved("t.csv", "prompt,expected,level,room\na,x,1.0,1\nb,y,2,2b"))
    assert [task.tags for task in tasks] == [{"level": 1, "room": "1"}, {"level": 2, "room": "2b"}]


@pytest.mark.parametrize("expected", ["1234,5", "15/03/2024", "1.23457E+15"])
def test_a_value_that_a_spreadsheet_may_have_changed_is_kept_and_named(expected):
    with pytest.warns(UserWarning, match="in line 2, and is compared as it stands"):
        assert ak.read_tasks(saved("t.csv", f"prompt;expected\na;{expected}"))[0].expected == expected


def test_a_number_in_json_keeps_its_digits():
    [task] = ak.read_tasks(
        saved("t.jsonl", '{"id": 1.10, "prompt": "a", "expected": 39.20, "inputs": {"x": 1.50}}')
    )
    assert (task.id, task.expected, task.inputs) == ("1.10", "39.20", {"x": 1.5})
    assert type(task.inputs["x"]) is float


@pytest.mark.parametrize("value", [42, 1.5, True, "007"])
def test_the_users_own_scorer_gets_the_value_as_it_was_given(value):
    records = [{"prompt": "a", "expected": value}]
    for source in (records, pd.DataFrame(records), saved("t.json", json.dumps(records))):
        [task] = ak.read_tasks(source, scorer=lambda variables, expected: variables["x"] == expected)
        assert (task.expected, type(task.expected)) == (value, type(value))


def test_a_bad_default_scorer_is_not_blamed_on_the_file():
    with pytest.raises(ak.Error, match=r"^A task: scorer must be"):
        ak.read_tasks(RECORDS, scorer="fuzzy")


def test_attachments_variables_and_scorers():
    saved("set/a.csv", "x"), saved("set/data/b.csv", "y")
    rows = [
        ["prompt", "expected", "files", "inputs", "scorer"],
        ["Go", "1", "a.csv; data\\b.csv", '{"n": 3}', "numeric"],
        ["Go", "1", '["a.csv"]', "", ""],
    ]
    first, second = ak.read_tasks(saved("set/t.csv", table(rows)), scorer="contains")
    assert first.files == {"a.csv": Path.cwd() / "set/a.csv", "b.csv": Path.cwd() / "set/data/b.csv"}
    assert (first.inputs, first.scorer, second.scorer) == ({"n": 3}, ak.scorers.numeric, ak.scorers.contains)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", 'id,prompt,expected\n1,"a\nb",x\n2,,y', "line 4: the field 'prompt' is empty"),
        ("t.csv", "id,prompt,expected\n1,a,x\n\n1,b,y", "line 4: the id '1' is also in line 2"),
        ("t.csv", "id,prompt,expected\n1,a,x\n,b,y", "line 3: the field 'id' is empty"),
        ("t.csv", "id,prompt,expected\n1,a, b,x", "line 2: the row has too many values"),
        ("t.csv", "id,prompt,expected\n1,a,x\n2,b", "line 3: the row ends before the field 'expected'"),
        ("t.csv", 'id,prompt,expected\n1,"a,x\n2,b,y', "quotation mark is unmatched"),
        ("t.csv", "id,prompt,expectd\n1,a,x", "'expectd' is not known. Did you mean 'expected'"),
        ("t.csv", "id,text,gold\n1,a,x", "'prompt' is missing. The fields there are 'id', 'text', 'gold'"),
        ("t.csv", "prompt,expected,Expected\na,b,c", "two columns are named 'Expected'"),
        ("t.csv", "prompt,expected,file\na,x,gone.csv", "line 2: the field 'file' names .*gone.csv"),
        ("t.csv", "prompt,expected,inputs\na,x,{n: 1}", "line 2: the field 'inputs' is not valid JSON"),
        ("t.csv", "prompt,expected,scorer\na,x,fuzzy", "line 2: the field 'scorer' must be"),
        ("t.csv", "prompt;expected;scorer\na;1,5;numeric", "line 2: the field 'expected' does not suit"),
        ("t.csv", "id,prompt,expected\n", "has no tasks"),
        ("t.csv", "", "empty"),
        ("t.jsonl", '{"prompt": "a"}\n\n{"prompt": "b",}', "line 3: the record is not valid JSON"),
        ("t.jsonl", '{"prompt": "a"}\n[1]', "line 2: a record is a JSON object"),
        ("t.jsonl", '{"prompt": ["a"]}', "line 1: the field 'prompt' must be a text"),
        ("t.jsonl", "[" * 100_000, "too deeply nested"),
    ],
    ids=range(19),
)
def test_errors_name_the_line_and_the_field(name, content, message):
    with pytest.raises(ak.Error, match=message):
        ak.read_tasks(saved(name, content))


def test_a_file_that_is_not_there():
    with pytest.raises(ak.Error, match=r"gone\.csv"):
        checked_tasks("gone.csv")
