"""What every lesson has in common. Only the last test runs one."""

import json
import os
import re

import nbformat
import pytest
from course.lesson import NOTEBOOKS, RECORDINGS, lessons, recording_of
from course.playing import tags

from tests.support.chat_server import ChatServer
from tests.support.lessons import played_live
from tests.support.scripts import DONE, block, plan

INDEX = "00-index"
LESSONS = lessons()


def cells_of(name):
    return nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4).cells


def prose_of(name):
    return "\n\n".join(cell.source for cell in cells_of(name) if cell.cell_type == "markdown")


def test_the_index_lists_the_lessons_in_order():
    assert [int(lesson[:2]) for lesson in LESSONS] == list(range(1, len(LESSONS) + 1))
    assert re.findall(r"^\| *\d+ *\| *\[.*?\]\((.*?)\.ipynb\)", prose_of(INDEX), re.MULTILINE) == LESSONS


@pytest.mark.parametrize("name", [INDEX, *LESSONS])
def test_its_links_resolve_and_it_is_stored_without_outputs(name):
    prose = re.sub(r"(?s)```.*?```|`.*?`", "", prose_of(name))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", prose)
    assert any(target.startswith("pictures/") for target in targets)
    assert [target for target in targets if not (NOTEBOOKS / target).exists()] == []
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells_of(name))


@pytest.mark.parametrize("lesson", LESSONS)
def test_it_has_the_shape_of_a_lesson(lesson):
    prose, cells, number = prose_of(lesson), cells_of(lesson), int(lesson[:2])
    assert prose.startswith(f"# {number}. ") and "**Goal.**" in prose and "## What you learnt" in prose
    assert re.search(r"\*\*Model\.\*\*(?:.|\n(?!\n))*SmolLM3-3B", prose)
    assert f'course.begin("{lesson}")' in next(cell.source for cell in cells if cell.cell_type == "code")
    parts = [tag for cell in cells for tag in tags(cell) if tag in ("exercise", "check", "solution")]
    assert len(parts) >= 6 and parts == ["exercise", "check", "solution"] * (len(parts) // 3)
    assert re.findall(r"(?m)^## Exercise (\d): ", prose) == [str(n + 1) for n in range(len(parts) // 3)]
    for following in LESSONS[number : number + 1]:
        title = prose_of(following).partition("\n")[0].partition(". ")[2]
        assert f"Next: [{title}]({following}.ipynb)" in prose


@pytest.mark.parametrize("lesson", LESSONS)
def test_its_recording_is_of_the_real_model_and_holds_no_local_path(lesson):
    text = recording_of(lesson).read_text("utf-8")
    frames = [frame for run in json.loads(text)["runs"] for frame in run["frames"]]
    assert {reply["model"] for frame in frames for reply in frame.get("replies", ())} == {"SmolLM3-3B-Q8_0"}
    assert re.findall(r"(?<![\w.>/])/(?:tmp|work|root|home|Users)/\S*", text) == []


def test_every_recording_has_a_lesson():
    assert set(RECORDINGS.iterdir()) <= set(map(recording_of, LESSONS))


def test_the_one_setting_switches_a_lesson_to_a_live_model():
    with ChatServer(plan(), block("print(len(df))"), DONE, "From the server.") as server:
        provider = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "sk-for-the-loopback-server"}
        shown = played_live(LESSONS[0], os.environ | provider | {"AGENTKERNEL_COURSE_MODEL": "openai:chosen"})
    assert [request["model"] for request in server.requests] == ["chosen"] * 4
    assert "execute\n344" in shown and "From the server." in shown and "Reused" not in shown
    assert "\nThe lightest: Adelie" in shown
