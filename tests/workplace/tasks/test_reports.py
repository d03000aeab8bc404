import json
from pathlib import Path

import pytest

import agentkernel as ak
from agentkernel.evals.benchmarks.company_reports import company_results, company_table
from tests.workplace.test_scoring import DATA, needs_data, records


def write(task, final, checkpoints=(), folder="run/results"):
    def points(pair):
        return {"result": pair[0], "total": pair[1]}

    Path(folder).mkdir(parents=True, exist_ok=True)
    stored = {"checkpoints": list(map(points, checkpoints)), "final_score": points(final)}
    Path(folder, f"eval_{task}-image.json").write_text(json.dumps(stored))


@needs_data
def test_the_published_run_as_result_files_gives_the_published_figures():
    for task in records("published_run.jsonl"):
        write(task["task"], task["final"], task["checkpoints"])
    published = json.loads((DATA / "published_run_aggregate.json").read_text())
    table = company_table(company_results("run")).loc["run"]
    figures = table.loc["all", ["full", "partial"]].round(2).tolist()
    assert figures == [published["full_completion_percent"], published["score_percent"]]
    assert table["tasks"].to_dict() == {
        "all": 175,
        "admin": 15,
        "ds": 14,
        "finance": 12,
        "hr": 29,
        "other": 8,
        "pm": 28,
        "sde": 69,
    }
    assert table.loc[["pm", "sde", "finance", "admin"], "full"].round().tolist() == [57, 46, 33, 27]


def test_a_run_is_the_unweighted_mean_of_its_tasks_overall_and_by_category():
    finals = {  # with each one's partial score, result / total / 2 + full / 2
        "admin-order-desks": (9, 10),  # 0.45
        "ds-plot-churn": (1, 1),  # 1
        "finance-match-receipts": (2, 5),  # 0.2
        "hr-plan-party": (1, 2),  # 0.25
        "ml-tune-ranker": (2, 2),  # 1
        "pm-move-cards": (3, 3),  # 1
        "pm-write-brief": (6, 8),  # 0.375
        "research-read-survey": (0, 7),  # 0
        "sde-pin-versions": (4, 4),  # 1
        "sde-split-module": (1, 4),  # 0.125
    }
    for task, final in finals.items():
        write(task, final)
    table = company_table(company_results("run")).loc["run", ["tasks", "full", "partial"]]
    assert table.round(6).T.to_dict("list") == {
        "all": [10, 40, 54],  # pooled points would give 29 / 46
        "admin": [1, 0, 45],
        "ds": [1, 100, 100],
        "finance": [1, 0, 20],
        "hr": [1, 0, 25],
        "other": [2, 50, 50],
        "pm": [2, 50, 68.75],
        "sde": [2, 50, 56.25],
    }


def test_the_final_score_stands_though_the_checkpoints_add_up_to_less():
    write("hr-one", (3, 3), [(False, 1), (2, 2)])
    write("qa-two", (1, 4), [(True, 1), (0, 3)])
    results = company_results("run/results")
    assert results.df[["task", "team", "category", "score", "full"]].values.tolist() == [
        ["hr-one", "run", "hr", 1, 1],
        ["qa-two", "run", "other", 0.125, 0],
    ]
    assert results.checkpoints["earned"].tolist() == [0, 2, 1, 0]
    assert results.summary().loc["run", ["score", "pass@1"]].tolist() == [0.5625, 0.5]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"final_score": {"total": 3', "corrupt or incomplete JSON"),
        ("", "empty"),
        ("[]", "is not a result file"),
        ('{"checkpoints": []}', "is not a result file"),
        ('{"final_score": {"total": 0, "result": 0}}', "worth 0 points"),
        ('{"final_score": {"total": 2, "result": 3}}', "not 3 of 2"),
    ],
)
def test_a_bad_file_is_named(text, words):
    Path("eval_hr-one-image.json").write_text(text)
    with pytest.raises(ak.Error, match=f"eval_hr-one-image.json.*{words}"):
        company_results(".")


def test_a_folder_without_results_is_explained():
    with pytest.raises(ak.Error, match="has no eval_"):
        company_results(".")


def test_the_table_counts_each_task_once_and_a_task_under_each_of_its_services():
    def trial(task, score, services, **more):
        return {"task": task, "team": "ours", "score": score, "tags": {"services": services}, **more}

    ours = ak.Results(
        [
            *(trial("a", score, "chat, mail", calls=10, cost=0.5) for score in (1, 1, 1, 0)),
            trial("b", None, "mail", status="crashed"),
            trial("c", None, "mail", status="done", calls=20, cost=1.5),
        ]
    )
    write("hr-one", (1, 2))
    table = company_table(ours, company_results("run", "theirs"), by="services")
    assert table.index.tolist() == [("ours", "all"), ("ours", "chat"), ("ours", "mail"), ("theirs", "all")]
    assert table.loc["ours", "mail"].tolist() == [3, 1, 37.5, 37.5, 15, 1]
    assert company_table(ours, by=None).loc["ours", "tasks"] == 3
    with pytest.raises(ak.Error, match="no column 'colour'"):
        company_table(ours, by="colour")
