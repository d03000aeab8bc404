"""GAIA, AssistantBench and DABench. The questions here are invented, in the published layouts."""

import json
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import agentkernel as ak
from agentkernel.evals.tasks.launch import start_task
from agentkernel.evals.tasks.scoring import score_run
from tests.support.scripts import program

SAMPLE = Path(__file__).parents[4] / "shared/data/dabench"
GAIA = [
    {"task_id": "a-1", "Question": "How many?", "Level": 1.0, "Final answer": "1200", "file_name": "n.txt"},
    {"task_id": "b-2", "Question": "Who?", "Level": "3", "Final answer": "Ada", "file_name": ""},
]
QUESTION = {"id": 1.0, "question": "Sum?", "constraints": "", "format": "@sum[n] @n[n]", "file_name": "t.csv"}


def write(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def scored(task, answer):
    return score_run(task, SimpleNamespace(answer=answer))


@pytest.fixture
def gaia(tmp_path):
    write(tmp_path / "2023/validation/metadata.jsonl", *GAIA)
    (tmp_path / "2023/validation/n.txt").write_text("1200")
    return tmp_path


@pytest.fixture
def dabench(tmp_path):
    data = tmp_path / "examples/DA-Agent/data"
    write(data / "da-dev-questions.jsonl", QUESTION)
    write(data / "da-dev-labels.jsonl", {"id": 1, "common_answers": [["sum", "3"], ["n", "2"]]})
    (data / "da-dev-tables").mkdir()
    (data / "da-dev-tables/t.csv").write_text("x\n1\n2\n", "utf-8-sig")
    return data


def test_one_split_is_not_taken_for_the_other(gaia):
    write(test := gaia / "assistant_bench_v1.0_test.jsonl", {"id": "a", "task": "Who?"})
    with pytest.raises(ak.Error, match="not of the split 'dev'"):
        ak.benchmarks.assistantbench(test)
    with pytest.raises(ak.Error, match="validation split"):
        ak.benchmarks.gaia(gaia / "2023/validation", "test")


def test_gaia(gaia):
    first, second = tasks = ak.benchmarks.gaia(gaia)
    assert (list(first.files), second.files, second.tags) == (["n.txt"], {}, {"level": 3})
    assert "n.txt" in first.prompt
    answers = ["$1,200", "I counted.\nFINAL ANSWER: 1200\nBye", "About 1200", None]
    assert [scored(first, answer).value for answer in answers] == [1, 1, 0, 0]

    (gaia / "2023/validation/metadata.jsonl").unlink()
    pd.DataFrame(GAIA).assign(Level=["1", "3"]).to_parquet(gaia / "2023/validation/metadata.parquet")
    assert ak.benchmarks.gaia(gaia) == ak.benchmarks.gaia(gaia / "2023/validation") == tasks


def test_gaia_without_its_metadata_says_what_it_needs(gaia):
    (gaia / "2023/validation/metadata.jsonl").unlink()
    with pytest.raises(ak.Error, match=r"or metadata\.parquet"):
        ak.benchmarks.gaia(gaia)


def test_gaias_hidden_answers_are_missing_scores(gaia):
    write(gaia / "2023/test/metadata.jsonl", {"task_id": "0-0-0-0-0"}, GAIA[1] | {"Final answer": "?"})
    [task] = ak.benchmarks.gaia(gaia, "test")
    assert scored(task, "").value is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"file_name": "gone.pdf"}, "'file_name' names .*gone.pdf"),
        ({"file_name": "../validation/n.txt"}, "'file_name' must name a file in"),
        ({"file_name": "lfs.pdf"}, "git lfs pull"),
        ({"Level": "hard"}, "'Level' must be"),
        ({"Question": None}, "'Question' is empty"),
        ({"task_id": "a-1"}, "also in line 1"),
    ],
)
def test_a_damaged_copy_names_line_and_field(gaia, change, message):
    write(gaia / "2023/validation/metadata.jsonl", GAIA[0], GAIA[1] | change)
    (gaia / "2023/validation/lfs.pdf").write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(ak.Error, match=f"line 2: .*{message}"):
        ak.benchmarks.gaia(gaia)


@pytest.mark.parametrize("name", ["gaia", "assistantbench", "dabench", "webarena"])
def test_the_wrong_folder(name, tmp_path):
    with pytest.raises(ak.Error, match=r"has no .*\.json.*your own copy"):
        getattr(ak.benchmarks, name)(tmp_path)


def test_assistantbench(tmp_path):
    record = {"id": "a", "task": "Which towns?", "answer": "Bergen\nOslo", "difficulty": "Hard"}
    write(tmp_path / "assistant_bench_v1.0_dev.jsonl", record)
    write(tmp_path / "assistant_bench_v1.0_test.jsonl", record | {"answer": None})
    [task], [hidden] = ak.benchmarks.assistantbench(tmp_path), ak.benchmarks.assistantbench(tmp_path, "test")
    scores = [scored(task, answer) for answer in ('["Oslo", "Bergen"]', "Oslo", "[]")]
    assert [(score.value, *score.details.values()) for score in scores] == [
        (1, True, 1, True),
        (0.5, True, 0.5, False),
        (0, False, None, False),
    ]
    assert (scored(hidden, "Oslo").value, scored(hidden, "Oslo").details) == (None, {"answered": True})


def test_dabench_hands_over_a_file_and_a_variable(dabench, tmp_path):
    [task] = ak.benchmarks.dabench(tmp_path)
    assert task.prompt.endswith("Sum?\nAnswer format: @sum[n] @n[n]")
    script = program("print(df.x.sum(), len(open('t.csv').readlines()) - 1)", answer="@sum[3] @n[3]")
    run = start_task(task, script.team(), Path.cwd(), seed=0).finish()
    assert run[3].content.strip() == "3 2"
    details = {"values_right": 1, "values_labelled": 2, "share_right": 0.5}
    assert score_run(task, run) == ak.Score(0, details=details)


def test_dabench_scores_each_question_by_the_label_with_its_id(dabench):
    labels = {7: [["skew", "-0.4"], ["shape", "Not normal"], ["n", "12"]], 3: [["outliers", ""]]}
    write(dabench / "da-dev-questions.jsonl", *(QUESTION | {"id": id} for id in (3, 7)))
    write(dabench / "da-dev-labels.jsonl", *({"id": id, "common_answers": labels[id]} for id in (7, 3)))
    empty, three = ak.benchmarks.dabench(dabench)
    assert [scored(empty, answer).value for answer in ("@outliers[]", "@outliers[2]", "", None)] == [
        1,
        0,
        0,
        0,
    ]
    answers = [
        "@n[12.0] @skew[-.40] @shape[Not normal]",
        "@n[12] @skew[0.4] @shape[Not normal]",
        "@n[12]",
        "",
    ]
    scores = [scored(three, answer) for answer in answers]
    assert [(each.value, each.details["share_right"]) for each in scores] == [
        (1, 1),
        (0, 2 / 3),
        (0, 1 / 3),
        (0, 0),
    ]


def test_dabench_without_labels(dabench):
    write(dabench / "da-dev-labels.jsonl", {"id": 1, "common_answers": ["ab"]})
    with pytest.raises(ak.Error, match="line 1: the field 'common_answers'"):
        ak.benchmarks.dabench(dabench)
    (dabench / "da-dev-labels.jsonl").unlink()
    with pytest.warns(UserWarning, match="no label"):
        assert scored(ak.benchmarks.dabench(dabench)[0], "@sum[3]").value is None


@pytest.mark.skipif(not SAMPLE.is_dir(), reason="the DABench sample is not here")
def test_every_published_label_passes_and_no_other_value():
    tasks = ak.benchmarks.dabench(SAMPLE)
    assert len(tasks) == 20
    for task in tasks:
        right = " ".join(f"@{name}[{value}]" for name, value in task.expected.items())
        assert [scored(task, answer).value for answer in (right, right.replace("[", "[1", 1), "")] == [
            1,
            0,
            0,
        ]
