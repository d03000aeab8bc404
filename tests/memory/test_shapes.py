"""The pairs are written for this test. They pin the rule down, and are no measure of it."""

import pytest

from agentkernel.memory import Record, experience
from agentkernel.memory.store import scratch

KNOWN = {
    "What is the mean total of web orders?": "df[df['Channel'] == 'web']['Total'].mean()",
    "Which city has the lowest average rating?": "df.groupby('City')['Rating'].mean().idxmin()",
    "How many males weigh more than 5000 g?": "((df.sex == 'male') & (df.body_mass_g > 5000)).sum()",
    "What is the correlation of quantity and weight?": "df.Quantity.corr(df.Weight)",
    "Send Dana Ortiz the summary of invoice INV-204 by mail.": "Tools: send_mail(to='dana')",
    "Convert report_q1.docx to PDF and save it in archive/2024.": "convert('report_q1.docx')",
    "Write a poem about the sea": "print('Write a poem about the sea')",
    "计算每个城市的平均销售额": "df.groupby('城市')['销售额'].mean()",
}
TASKS = list(KNOWN)


def offered(task):
    memory = scratch(Record(text, "experience", actions=[code]) for text, code in KNOWN.items())
    return [record.text for record in experience.similar(memory, task)]


@pytest.mark.parametrize(
    ("task", "known"),
    [
        ("What is the average total of phone orders?", 0),
        ("Which island has the lowest mean flipper length?", 1),
        ("which store has the smallest average price", 1),
        ("How many females weigh more than 3,250.5 g?", 2),
        ("How many orders cost more than 20?", 2),
        ("What is the correlation between age and fare?", 3),
        ("Send Li Wei the summary of invoice INV-9 by mail.", 4),
        ("Convert minutes.docx to PDF and save it in out/final.", 5),
        ("计算每个国家的平均利润", 7),
    ],
)
def test_the_same_shape_with_other_names_is_offered(task, known):
    assert offered(task)[:1] == [TASKS[known]]


@pytest.mark.parametrize(
    "task",
    [
        "What is the capital of Peru?",
        "What is the weather?",
        "Which city hosted the 1992 Olympics?",
        "How many moons does Jupiter have?",
        "Plot a histogram of the rating of web orders.",
        "Write a function about sorting",
        "Delete invoice INV-204.",
        "Who is Dana Ortiz?",
        "Fix the error in the last cell",
        "删除这个文件",
        "?",
    ],
)
def test_an_unrelated_task_gets_nothing(task):
    assert offered(task) == []


def test_an_old_experience_is_found_among_many():
    others = [Record(f"Archive the folder box{n}", "experience") for n in range(300)]
    memory = scratch([Record(TASKS[3], "experience", actions=[KNOWN[TASKS[3]]]), *others])
    assert [r.text for r in experience.similar(memory, "What is the correlation of a and b?")] == [TASKS[3]]
