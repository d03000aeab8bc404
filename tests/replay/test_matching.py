from collections import UserList
from types import SimpleNamespace

import pytest

from agentkernel.core.step import USER, Call, Step
from agentkernel.replay.matching import Framer, Place, RecordedRun, recall

RECORD = SimpleNamespace(seed=None, forked_at=None, name=None)
TASK = Step("task", USER, "Sum df", details={"inputs": {"df": "first"}})


def reply(text, **timing):
    return Step(
        "message", "Ada", text, calls=(Call("message", "Ada", "any", 8192, [], reply=text),), **timing
    )


def frames_of(*steps):
    return Framer("/project", "/project/forks").add(steps)


class Counting(UserList):
    reads = 0

    def __getitem__(self, index):
        self.reads += 1
        return self.data[index]


def test_following_a_track_reads_a_few_frames_a_call_however_long_it_is():
    recorded = frames_of(TASK, *(reply(f"Reply {n}") for n in range(200)))
    track, own, agreements = RecordedRun(recorded), Counting(), {}
    for n, frame in enumerate(recorded[:-1]):
        own.append(frame)
        assert recall([track], Place(RECORD, own, 0, "message", {}.get, agreements)).text == f"Reply {n}"
    assert own.reads <= 3 * len(own)


def test_an_input_is_checked_again_at_every_call():
    track, agreements = RecordedRun(frames_of(TASK, reply("One"))), {}
    own = frames_of(Step("task", USER, "Sum df"))

    def found(mark):
        return recall([track], Place(RECORD, own, 0, "message", lambda name: mark, agreements))

    assert found("first").text == "One"
    assert found("second").input == "df"
    assert found("first").text == "One"


@pytest.mark.parametrize("text", ["I saw two 1s and no 0s.", "Next time, 2 of us wait.", "Due 2027-01-15."])
def test_a_models_words_match_whenever_and_however_fast_they_came(text):
    recorded = reply(text, started=1_800_000_000, seconds=9.0)
    assert frames_of(recorded) == frames_of(reply(text, started=1_900_000_000, seconds=0.0))


@pytest.mark.parametrize("output", ["[09:00] tomas: Hello", "Due 2027-01-15", "The lap was 8 s"])
def test_a_time_in_the_data_matches_even_when_it_is_also_the_steps_own(output):
    def frame(output, started, seconds):
        return frames_of(Step("execute", "ComputerTerminal", output, started=started, seconds=seconds))[0]

    at_nine = frame(output, started=1_800_003_600, seconds=9.0)  # 2027-01-15 09:00 UTC
    later = frame(output, started=1_900_000_000, seconds=0.0)
    assert at_nine.digest != later.digest
    assert at_nine.matches(later) and later.matches(at_nine)
    assert not at_nine.matches(frame("Something else", started=1_900_000_000, seconds=0.0))


def test_a_held_reply_finds_its_step_in_a_later_batch():
    halt = Step("halt", "Network", "", details={"aside": True, "held": {"Ada": {}}}, calls=reply("1s").calls)
    framer = Framer("/project", "/project/forks")
    framer.add([halt])
    assert framer.add([Step("message", "Ada", "1s", seconds=2.0)]) == frames_of(reply("1s"))
