import pickle

import cloudpickle
import pytest

import agentkernel as ak
from agentkernel.core.text import tokens
from agentkernel.models.base import message_text
from tests.support.scripts import DONE, Script, block, go_on, program

FIRST, SECOND = "What is the sum of prices?", "What is the sum of weights?"
CODE = "print(sum(prices[:]))"


@pytest.fixture
def memory(tmp_path):
    return ak.Memory(tmp_path / "memory.db")


def start(script, task, memory, **options):
    return script.team(memory=memory, **options).start(task, namespace={"prices": [1, 2], "weights": [3]})


def taught(memory):
    return start(program(CODE), FIRST, memory).finish()


def actions(memory):
    return [record.actions for record in memory.records(kind="experience")]


def recalled(step):
    return [record["text"] for record in step.data.get("recalled", ())]


def test_a_success_is_stored_and_offered_on_a_similar_task_alone(memory):
    first = taught(memory)
    [record] = memory.records()
    assert (record.text, record.plan, record.run) == (FIRST, "1. Coder: Work it out", first.id)
    assert record.actions == (block(CODE),)

    similar, unrelated = Script(), Script()
    run = start(similar, SECOND, memory).finish()
    start(unrelated, "What is the capital of Peru?", memory).finish()
    assert CODE in similar.asked("code")[0]
    assert CODE not in "".join(unrelated.asked("plan") + unrelated.asked("code"))
    assert run.task_ledger.query("kind == 'recalled'").text.tolist() == [FIRST]


def test_a_small_model_gets_one_more_turn_of_its_example_and_a_constant_prefix(memory):
    taught(memory)
    with_it, without = Script(), Script()
    for script, given in ((with_it, memory), (without, None)):
        model = ak.Scripted(script)
        model.small = True
        ak.Team(model, memory=given).start(SECOND, namespace={}).finish()
    opening = without.requests[0].messages[:-1]
    for request in with_it.requests:
        assert request.messages[: len(opening)] == opening
        asked, replied = request.messages[len(opening) : -1]
        assert asked["content"].endswith(FIRST)
        assert replied == {"role": "assistant", "content": block(CODE)}


def test_a_large_model_gets_the_plan_and_facts_before_the_task(memory):
    taught(memory)
    memory.add("Weights are in units of 250 grams.")
    memory.add("The office is shut on Fridays.")
    script = Script(answer="It is in units of 250 grams.")
    run = start(script, SECOND, memory, context=100_000).finish()
    before, _ = script.asked("code")[0].split(f"Task: {SECOND}")
    assert all(text in before for text in ("250 grams", "1. Coder: Work it out", block(CODE)))
    assert "Fridays" not in before
    assert "Check the answer" not in run.reason


@pytest.mark.parametrize("window", [2048, 4096, 8192, 100_000])
def test_a_long_experience_stays_within_the_window_and_no_action_is_cut(memory, window):
    snippets = [block(f"part_{n} = prices[{n}] * {'1 + ' * 30}1") for n in range(400)]
    memory.add(FIRST, "experience", actions=snippets)
    script = Script()
    start(script, SECOND, memory, context=window).finish()
    for request in script.requests:
        text = "\n".join(map(message_text, request.messages))
        assert tokens(text) < min(window - request.max_tokens, 4000)
        assert "more actions left out" in text
        assert text.count("part_") == sum(snippet in text for snippet in snippets)


def test_failed_attempts_are_left_out(memory):
    start(Script(code=[block("print(1 / 0)"), block(CODE)]), FIRST, memory).finish()
    assert actions(memory) == [(block(CODE),)]


def test_a_rejected_attempt_is_left_out_unless_the_result_rests_on_it(memory):
    snippets = ["kept = prices * 2", "wrong = 0\nprint(wrong)", "total = sum(kept)"]
    script = Script(code=list(map(block, snippets)), progress=[go_on(), DONE])
    run = start(script, FIRST, memory, verify=lambda run: "total" in run.namespace).finish()
    assert run.status == "done"
    assert actions(memory) == [(block(snippets[0]), block(snippets[2]))]


def test_work_that_was_rolled_back_is_left_out(memory):
    snippets = ["print(prices)", "lost = 1", "1 / 0", CODE]
    ledgers = [go_on(), go_on("More", progressing=False), go_on("Again"), DONE]
    run = start(
        Script(code=list(map(block, snippets)), progress=ledgers), FIRST, memory, max_retries=0
    ).finish()
    assert "lost" not in run.namespace
    assert actions(memory) == [(block(snippets[0]), block(CODE))]


def test_a_stalled_round_is_left_out(memory):
    script = Script(code=[block("print('lost')"), block(CODE)], progress=[go_on(progressing=False), DONE])
    start(script, FIRST, memory).finish()
    assert actions(memory) == [(block(CODE),)]


def test_code_that_the_person_edited_is_stored_as_it_ran(memory):
    start(Script(), FIRST, memory, ask="always").finish().approve(CODE).finish()
    assert actions(memory) == [(block(CODE),)]


def test_tool_calls_are_stored(memory):
    def add(a: int, b: int) -> int:
        """Add two numbers."""
        return a + b

    plan = {"facts": [], "plan": [{"agent": "Tools", "goal": "Add"}]}
    script = Script(plan=plan, tool={"action": "add", "a": 1, "b": 2})
    start(script, "Add 1 and 2", memory, tools=[add], ask="never").finish()
    assert actions(memory) == [("Tools: add(a=1, b=2)",)]
    start(script, "Add 30 and 4", memory, tools=[add], ask="never").finish()
    assert "Tools: add(a=1, b=2)" in script.asked("plan")[-1]


def test_a_run_that_never_passes_its_check_teaches_nothing(memory):
    assert start(Script(), FIRST, memory, verify=lambda run: False, max_rounds=2).finish().status == "gave_up"
    assert memory.df.empty


def test_the_same_work_is_stored_once_and_a_follow_up_by_itself(memory):
    taught(memory)
    start(Script(code=[block(CODE), block("print(2)")]), FIRST, memory).finish().say("Plot them").finish()
    assert memory.df.text.tolist() == [FIRST, "Plot them"]
    assert actions(memory)[0] == (block("print(2)"),)


def test_an_example_is_dropped_after_a_stall(memory):
    taught(memory)
    script = Script(progress=[go_on(looping=True), DONE])
    start(script, SECOND, memory, max_stalls=1).finish()
    assert [CODE in text for text in script.asked("code")] == [True, False]


def test_a_loaded_run_goes_on_with_what_it_recalled_and_writes_to_its_memory(memory):
    taught(memory)
    run = start(Script(), SECOND, memory)
    memory.erase(memory.df.index)
    script = Script()
    loaded = ak.load(run.id).fork(model=ak.Scripted(script)).finish()
    assert CODE in script.asked("code")[0]
    assert loaded._journal.driver.memory.path == memory.path


def test_a_recording_plays_back_whatever_memory_now_holds(memory, tmp_path):
    first = taught(memory)
    team = ak.Team(f"replay:{ak.record(first, tmp_path / 'tape.json')}", memory=memory)
    again = team.start(FIRST, namespace={"prices": [1, 2]}).finish()
    assert again.steps.content.tolist() == first.steps.content.tolist()


def test_a_fork_sees_memory_as_it_was_at_its_step_and_writes_nothing(memory):
    fact = memory.add("Weights are in grams.")
    parent = start(program(CODE), FIRST, memory)
    memory.add("Weights were taken in May.")
    parent.finish()
    memory.edit(fact, text="Weights are in ounces.")
    before = memory.df

    early, late = parent.fork(0).finish(), parent.fork()
    assert recalled(early.say(SECOND)[-1]) == ["Weights are in grams."]
    assert sorted(recalled(late.say(SECOND)[-1])) == ["Weights are in grams.", "Weights were taken in May."]
    for other in (
        early.finish().fork(),
        ak.load(early.id),
        parent.fork(1, replace="Coder: Add").finish().fork(),
    ):
        assert FIRST not in recalled(step := other.say(SECOND)[-1])
        assert "Weights are in grams." in recalled(step)
    assert recalled(parent.fork(0, replace=SECOND)[0]) == ["Weights are in grams."]
    assert memory.df.equals(before)
    assert {FIRST, "Weights are in ounces."} < set(recalled(parent.say(SECOND)[-1]))


def test_a_trial_reads_a_copy_that_travels_with_it_and_writes_nothing(memory):
    taught(memory)
    packed = cloudpickle.dumps(Script().team(memory=memory).for_trial())
    memory.erase(memory.df.index)
    team = pickle.loads(packed)
    run = team.start(SECOND, namespace={}).finish()
    team.scored(run, 1.0)
    assert recalled(run[0]) == [FIRST]
    assert memory.df.empty


@pytest.mark.parametrize(("score", "stored"), [(1.0, 1), (0.5, 0), (None, 0)])
def test_a_shared_memory_learns_from_a_trial_with_full_marks(tmp_path, score, stored):
    memory = ak.Memory(tmp_path / "memory.db", shared=True)
    team = Script().team(memory=memory).for_trial()
    run = team.start(FIRST, namespace={}).finish()
    assert memory.df.empty
    team.scored(run, score)
    assert len(memory.df) == stored


def test_a_memory_that_breaks_costs_no_run(memory):
    run = start(Script(), FIRST, memory)
    memory.path.write_text("not a database, " * 100)
    with pytest.warns(UserWarning, match="was not remembered"):
        assert run.finish().status == "done"
    with pytest.raises(ak.Error, match=r"memory\.db cannot be used"):
        start(Script(), FIRST, memory)


def test_a_path_is_not_a_memory():
    with pytest.raises(ak.Error, match=r"ak\.Memory"):
        Script().team(memory="memory.db")
