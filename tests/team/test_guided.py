"""A guided model, played by a script: what the rules decide, and what the tries in forks do."""

from pathlib import Path

import pandas as pd
import pytest

import agentkernel as ak
from agentkernel.notebook.render.panels import panels
from tests.support.scripts import Script, block, plan

TOTAL = "print(sales['units'].sum())"


def sales():
    return pd.DataFrame({"shop": ["Oslo", "Lima", "Oslo"], "units": [30, 45, 52]})


def guided(task, *snippets, namespace=None, replies=None, **options):
    script = Script(**{"code": [*map(block, snippets)], "answer": "It is 127."} | (replies or {}))
    model = ak.Scripted(script)
    model.small = model.guided = True
    namespace = {"sales": sales()} if namespace is None else namespace
    return ak.Team(model, **options).start(task, namespace=namespace).finish(), script


def test_rules_write_the_ledgers_and_say_so():
    run, _ = guided("How many units?", TOTAL, "total = sum(sales.units)\nprint(f'Total: {total:.1f}')")
    assert [step.kind for step in run] == ["task", "plan", "code", "execute", "progress", "answer"]
    assert list(run.calls.purpose) == ["code", "code", "answer"]
    assert (run.answer, run.reason) == ("It is 127.", "By rule: 2 of 2 tries gave this result.")
    assert "A rule made this plan" in run.task_ledger.text[0]
    assert "total" not in run.namespace


def test_a_second_try_does_not_see_the_first():
    _, script = guided("How many units?", TOTAL)
    first, second = (request for request in script.requests if request.purpose == "code")
    assert first.messages == second.messages and first.seed != second.seed


def test_a_second_try_is_told_of_the_data_as_it_was_before_the_first():
    days = pd.DataFrame({"day": ["2020-07-01"], "paid": ["2020-08-01"]})
    code = "import pandas as pd\ndays['day'] = pd.to_datetime(days.day)\nprint(days.day.dt.month[0])"
    run, script = guided("Which month?", code, "print('July')", namespace={"days": days})
    second = [request for request in script.requests if request.purpose == "code"][1]
    assert "# day is text" in second.prefill and "2 of 2 tries" in run.reason


def test_tries_that_agree_outvote_the_first_whose_changes_are_taken_back():
    wrong, right = "sales['twice'] = sales.units + 2", "sales['double'] = sales.units * 2"
    run, _ = guided("Add a column double", wrong, right, "sales['double'] = 2 * sales['units']")
    assert run.namespace["sales"].to_dict("list") == sales().assign(double=[60, 90, 104]).to_dict("list")
    assert run.reason.startswith("Check the answer: another try gave a different sales.")
    assert list(run.table("tries").kept) == [False, True, False]


def test_rival_results_are_in_the_reason_and_the_widget():
    run, _ = guided("How many units?", TOTAL, "print('<b>3')", "print(52)", "1 / 0")
    assert run.reason.startswith("Check the answer: another try gave <b>3 or 52.")
    [panel] = [panel for panel in panels(run) if panel.title == "Tries"]
    assert panel.badge == "1 of 4 agree"
    assert "&lt;b&gt;3" in panel.html() and "no result" in panel.html()


def test_a_try_cannot_touch_the_users_state():
    Path("notes.txt").write_text("mine")
    here, outside = Path("notes.txt").resolve(), Path("../outside.txt").resolve()
    run, _ = guided(
        "How many units?",
        TOTAL,
        "sales.drop(index=0, inplace=True)\nopen('notes.txt', 'w').write('x')\nprint(1)",
        f"open({str(here)!r}, 'w').write('x')\nprint(127)",
        f"f = getattr(__import__('builtins'), 'op' + 'en')\nf({str(outside)!r}, 'w')\nprint(127)",
    )
    assert run.namespace["sales"].equals(sales())
    assert (here.read_text(), outside.exists(), run.status) == ("mine", False, "done")
    assert list(run.table("tries").result.isna()) == [False, False, True, True]


@pytest.mark.parametrize(
    "options", [{"snapshots": False}, {"ask": lambda action: "allow" if "sum" in action.text else "ask"}]
)
def test_no_try_runs_that_the_user_has_not_allowed(options):
    run, _ = guided("How many units?", TOTAL, "print(5)", **options)
    assert run.answer == "It is 127." and "gave 5" not in run.reason


def test_a_question_leaves_the_users_table_as_it_was():
    code = "sales['units'] = sales.units.astype(float)\ntotal = sales.units.sum()\nprint(total)"
    run, _ = guided("What is the total?", code)
    assert run.namespace["sales"].equals(sales()) and run.namespace["total"] == 127
    assert run.answer == "It is 127."
    run, _ = guided("Convert the units to floats. What is the total?", code)
    assert run.namespace["sales"].units.dtype == float


@pytest.mark.parametrize(
    ("task", "hint"),
    [
        ("Which month was busiest?", "pd.to_datetime(visits['when'])"),
        ("What was the mean fee?", "pd.to_numeric(visits['fee']"),
        ("How many came from Bonn?", "visits['town'].str.strip().str.lower()"),
        ("Which staff had no visits?", "staff[~staff['badge'].isin(visits['seen_by'])]"),
        ("What is the median wait?", "visits['wait'] != -999"),
        (
            "Which speciality has the longest wait?",
            "visits.merge(staff, left_on='seen_by', right_on='badge')",
        ),
    ],
)
def test_what_the_request_needs_of_the_data_is_said_last(task, hint):
    visits = {"when": ["2020-01-05"] * 4, "fee": ["$5", "$7", "$1,200", "n/a"], "wait": [-999, 3, -999, 8]}
    visits |= {"town": ["Bonn", "bonn ", "Graz", "GRAZ"], "seen_by": [71, 72, 71, 72]}
    staff = pd.DataFrame({"badge": [71, 72], "speciality": ["eyes", "ears"]})
    namespace = {"visits": pd.DataFrame(visits), "staff": staff}
    assert hint in guided(task, "print(1)", namespace=namespace)[1].asked("code")[0].rpartition("Task: ")[2]
    assert hint not in guided(task, "print(1)", namespace=namespace, share=False)[1].asked("code")[0]


@pytest.mark.parametrize(
    "task",
    [
        "Do a doubling of the units",
        "Mean-centre the units",
        "Top up the units",
        "Average this year and last into units",
        "Where the shop is known, twice the units",
        "How many units are there? Double them first.",
        "Rescale the units.\nAnswer format: one number",
    ],
)
def test_an_edit_that_is_worded_like_a_question_is_kept(task):
    run, _ = guided(task, f"sales['units'] *= 2\n{TOTAL}")
    assert list(run.namespace["sales"].units) == [60, 90, 104]


@pytest.mark.parametrize(
    "task",
    [
        "Dropout by shop",
        "Fill rate by shop",
        "Use the sum in place of the mean",
        "Sort the sales, but not in place",
        "Drop the first row without changing sales",
        "Draw a random sample",
        "Total the units in the table called sales",
        "I have a data frame named sales. Total its units.",
    ],
)
def test_the_coder_is_not_told_to_overwrite_a_table_that_is_only_read(task):
    run, script = guided(task, TOTAL)
    assert run.reason == "By rule: 2 of 2 tries gave this result."
    assert "Name the result" not in script.asked("code")[0]


@pytest.mark.parametrize(
    ("task", "code"),
    [
        ("How many units?", "sales = sales.units.sum()\nprint(sales)"),
        ("How many units?", f"{TOTAL}\ndel sales"),
        ("Mean units by shop", "sales = sales.groupby('shop').mean()\nprint(sales)"),
        ("Plot the units", "sales = sales.set_index('shop')\nsales.plot()"),
    ],
)
def test_a_table_that_is_only_asked_about_is_not_lost(task, code):
    run, _ = guided(task, code)
    assert run.status == "done" and run.namespace["sales"].equals(sales())


def test_deleting_a_variable_is_an_edit():
    run, _ = guided("Delete sales", "del sales")
    assert "sales" not in run.namespace and run.answer == "Done: deleted `sales`."
    assert "Check the answer" not in run.reason


def test_an_amendment_must_reach_the_variable_that_it_amends():
    make = "big = sales.tail(2)"
    run, _ = guided("Make a table called big", make, make, "other = sales.tail(1)", "big = sales.tail(1)")
    run.say("Actually, only the last row")
    assert list(run.finish().namespace["big"].units) == [52]


def test_a_request_to_see_something_else_amends_no_variable():
    make = "big = sales.tail(2)"
    run, script = guided("Make a table called big", make, make, TOTAL)
    run.say("Show the total instead")
    assert run.finish().answer == "It is 127." and "Name the result" not in script.asked("code")[-1]


def test_what_is_asked_beside_a_new_table_is_answered():
    run, _ = guided("Make a table called big and tell me the total", f"big = sales.tail(2)\n{TOTAL}")
    assert run.answer == "It is 127."


def test_code_that_fell_short_is_written_afresh():
    empty = "print(sales[sales.shop == 'oslo'].units.mean())"
    run, script = guided("Mean units in Oslo?", empty, empty, "print(41)")
    assert run.answer == "41" and "Check the answer" not in run.reason
    assert empty not in script.asked("code")[2]


def test_a_quoted_table_keeps_its_columns_in_line():
    run, _ = guided("Show the sales", "print(sales)", replies={"answer": "See Paris."})
    assert run.answer == f"```\n{sales()}\n```"


def test_a_second_try_cannot_call_a_tool_that_the_notebook_holds():
    refunds = []
    tools = shop_tools(refunds)
    namespace = {"sales": sales(), "refund": lambda units: refunds.append(units)}
    run, _ = guided("How many units?", TOTAL, "refund(5)\nprint(5)", namespace=namespace, tools=tools)
    assert refunds == [] and run.answer == "It is 127." and run.table("tries").result[1:].isna().all()


@pytest.mark.parametrize("task", ["Which month had most?", "Make a copy as odd_copy", "Drop the first row"])
def test_odd_tables_do_not_stop_the_rules(task):
    columns = pd.MultiIndex.from_tuples([("a", 1), ("a", 1), ("b", None)])
    namespace = {"odd": pd.DataFrame([[1, [2], "x"]], columns=columns), "none": pd.DataFrame()}
    namespace["numbered"] = pd.DataFrame([[1, 2]])
    code = "odd_copy = odd.copy()\nodd = odd.iloc[1:]\nprint(127)"
    assert guided(task, code, namespace=namespace, tools=shop_tools([]))[0].status == "done"


def test_failed_code_is_not_run_again():
    bad = "print(sales['Units'].sum())"
    run, script = guided("How many units?", bad, f"# Once more\n{bad}", TOTAL)
    assert [step.ok for step in run if step.kind == "execute"] == [False, True]
    retry, afresh = script.asked("code")[1:3]
    assert bad in retry and bad not in afresh
    assert "spelt 'units'" in afresh

    run, _ = guided("How many units?", bad, max_replans=0)
    assert run.status == "gave_up" and [step.kind for step in run].count("execute") == 1


@pytest.mark.parametrize(
    ("task", "first", "second", "told"),
    [
        (
            "Drop the Lima rows",
            "print(sales[sales.shop != 'Lima'])",
            "sales = sales.iloc[[0, 2]]",
            "unchanged",
        ),
        ("Make a table called big", "x = sales.tail(2)", "big = sales.tail(2)", "no variable big"),
        ("Mean units in Oslo?", "print(sales[sales.shop == 'oslo'].units.mean())", "print(41)", "is empty"),
        (
            "Units in shops above 40?",
            "print(sales.units.sum())",
            "print(sales.units[sales.units > 40].sum())",
            "40",
        ),
        ("What share is Lima's?", "print(f'{45 / 127 * 100:.1%}')", "print(45 / 127)", "twice"),
        ("Bar chart of the units", TOTAL, "sales.units.plot.bar()", "No figure"),
    ],
)
def test_a_result_that_falls_short_is_sent_back_once_and_then_doubted(task, first, second, told):
    run, script = guided(task, first, second)
    assert told in script.asked("code")[1] and "Check the answer" not in run.reason
    run, _ = guided(task, first)
    assert run.reason.startswith("Check the answer") and len(run.progress_ledger) == 2


@pytest.mark.parametrize(
    ("code", "said", "answer"),
    [
        ("print('Oslo')", "The best shop is Oslo.", "The best shop is Oslo."),
        ("print('Oslo')", "Oslo, ahead of Lima.", "Oslo"),
        ("print('Oslo')", "The output answers it.", "Oslo"),
        ("print(52)", "Lima sold 52.", "52"),
        ("print(-4.5)", "It rose by 4.5.", "-4.5"),
        ("print(52)", "It is 52. Lima sold them.", "52"),
        ("print(41.267)", "About 41.3 units.", "About 41.3 units."),
        ("print(41.267)", "It was 41.3 in 2019.", "41.267"),
        ("print(41.267)", ak.Reply("It is 41.3, and", cut_off=True), "41.267"),
        ("sales.units.plot()", "It rises steeply.", "The figure is drawn."),
    ],
)
def test_the_answer_says_only_what_the_output_shows(code, said, answer):
    run, script = guided("What comes out?", code, replies={"answer": said})
    assert run.answer == answer and ("A rule worded the answer" in run.reason) == (answer != said)
    assert len(script.asked("answer")) <= 1 and max(each.max_tokens for each in script.requests) <= 500


def test_output_in_the_required_format_is_the_answer():
    run, script = guided("Add the units.\nAnswer format: @total[n]\nwhere n is whole", "print('@total[127]')")
    assert run.answer == "@total[127]" and not script.asked("answer")


def shop_tools(refunds):
    def price(shop: str) -> float:
        return {"Oslo": 2.5, "Lima": 1.0}[shop]

    def refund(units: int) -> str:
        refunds.append(units)
        return "007"

    return [price, ak.Tool(refund, risk="irreversible")]


def test_code_gets_the_values_of_tools_and_its_changes_count_once():
    mine = object()
    code = "sales['units'] += 1\nprint(sum(price(shop) for shop in sales.shop))"
    run, _ = guided(
        "Update the units. What is the sum?",
        code,
        namespace={"sales": sales(), "price": mine},
        tools=shop_tools([]),
    )
    assert [step.content for step in run if step.kind == "execute"][-1] == "6.0"
    assert [step.agent for step in run].count("Tools") == 3
    assert list(run.namespace["sales"].units) == [31, 46, 53] and run.namespace["price"] is mine


@pytest.mark.parametrize("is_approved", [True, False])
def test_a_call_from_code_waits_for_approval_and_is_made_once(is_approved):
    refunds, call = [], "try:\n    receipt = refund(sales.units.max())\nexcept BaseException:\n    pass\n"
    run, _ = guided(
        "Refund the largest", f"{call}1 / 0", f"{call}print(repr(receipt))", tools=shop_tools(refunds)
    )
    assert (run.pending.text, refunds) == ("refund(units=52)", [])
    run.approve() if is_approved else run.deny()
    assert run.finish().status == "done" and refunds == [52] * is_approved
    assert ("'007'" in [step.content for step in run]) == is_approved


def test_with_no_data_the_tools_are_called_until_one_would_be_repeated():
    calls = [{"action": "price", "shop": shop} for shop in ("Oslo", "Lima", "Lima")]
    run, _ = guided(
        "Which is dearer?", namespace={}, replies={"tool": calls, "answer": "Oslo"}, tools=shop_tools([])
    )
    assert [step.ok for step in run if step.agent == "Tools"] == [True, True, False]
    assert (run.answer, list(run.calls.purpose)) == ("Oslo", ["tool", "tool", "tool", "answer"])


@pytest.mark.parametrize(
    ("task", "is_doubted"),
    [
        ("Look up Oslo's price.", False),
        ("Which shop is dearer? Look up both.", False),
        ("Look up Oslo's price. Refund that many units.", True),
        ("Look up Oslo's price\n- then refund that many units", True),
    ],
)
def test_a_job_of_several_steps_that_only_the_model_calls_done_is_doubted(task, is_doubted):
    calls = [{"action": "price", "shop": "Oslo"}, {"action": "no_tool", "reason": "All is done."}]
    run, _ = guided(task, namespace={}, replies={"tool": calls}, tools=shop_tools([]))
    assert (run.status, run.reason.startswith("Check the answer")) == ("done", is_doubted)


@pytest.mark.parametrize(
    ("task", "agent"),
    [
        ("What does minutes.md decide?", "FileSurfer"),
        ("Sum costs.csv", "Coder"),
        ("Open https://a.example", "WebSurfer"),
    ],
)
def test_a_request_goes_to_the_agent_that_it_plainly_needs(task, agent):
    Path("minutes.md").write_text("Nothing")
    Path("costs.csv").write_text("a\n1\n")
    model = ak.Scripted(Script())
    model.guided = True
    assert ak.Team(model).start(task, namespace={}).step().data["plan"] == [{"agent": agent, "goal": task}]


def test_the_model_keeps_the_decisions_that_the_user_has_shaped():
    prompts = {"plan": "Plan it", "progress": "Done?", "answer": "Say it"}
    run, _ = guided("How many units?", TOTAL, prompts=prompts, replies={"plan": plan(goal="Add up")})
    assert list(run.calls.purpose) == ["plan", "code", "progress", "answer"]


def test_a_recording_plays_its_tries_and_a_fork_on_another_model():
    run, _ = guided("How many units?", "print(3)", TOTAL)
    other = Script(code=block(TOTAL), answer="127 in all.").team().model
    fork = run.fork(2, replace="print(100 + 27)", model=other).finish()
    ak.record(run, "guided.json")
    played = ak.Team("replay:guided.json").start("How many units?", namespace={"sales": sales()}).finish()
    assert [step.content for step in played] == [step.content for step in run]
    assert played.reason == run.reason
    assert played.fork(2, replace="print(100 + 27)").finish().answer == fork.answer == "127 in all."


def lettings():
    flats = {"town": ["Bonn", "Graz", "Graz"], "rent": ["€985", "€1,200", "€700"], "floor": [-1, 2, 4]}
    flats |= {"let_on": ["01/02/2024", "25/01/2024", "03/01/2024"], "pets": ["Y", "yes", "no"]}
    flats |= {"owner": ["Ek", "ek ", "Li"]}
    return {"pd": pd, "flats": pd.DataFrame(flats)}


@pytest.mark.parametrize(
    ("task", "code", "told"),
    [
        ("What is the top rent?", "print(flats['rent'].max())", "misreads rent"),
        ("What is the total?", "print(pd.to_numeric(flats.rent, errors='coerce').sum())", "misreads rent"),
        ("When was the last let?", "print(flats.let_on.max())", "dayfirst=True"),
        ("When was it let?", "print(pd.to_datetime(flats.let_on, format='mixed')[0])", "dayfirst=True"),
        ("How many allow pets?", "print((flats.pets == 'yes').sum())", "misreads pets"),
        ("How many owners?", "print(flats.owner.nunique())", "misreads owner"),
        ("Who lives highest?", "print(flats.floor.max())", "asks who"),
        ("Which town has most?", "print(flats.town.value_counts().iloc[0])", "not a town"),
        ("How many are in Graz?", "print(len(flats))", "task's 'graz'"),
        ("Mean floor? -1 means unknown", "print(flats.floor.mean())", "task's -1"),
        ("How many are there?", "print(flats.T)", "one number"),
        ("Increase floor by one", "print(flats.floor + 1)", "table is unchanged"),
        ("Turn let_on into dates", "days = flats.let_on", "table is unchanged"),
    ],
)
def test_code_that_runs_but_misreads_the_request_or_the_data_is_doubted(task, code, told):
    run, script = guided(task, code, namespace=lettings())
    assert told in script.asked("code")[1] and run.reason.startswith("Check the answer")


@pytest.mark.parametrize(
    ("task", "code"),
    [
        ("What is the top rent?", "print(flats.rent.str.replace('[€,]', '', regex=True).astype(int).max())"),
        ("How many owners?", "print(flats.owner.str.strip().str.lower().nunique())"),
        ("Which floor is highest?", "print(flats.floor.max())"),
        ("How many are outside Graz?", "print((flats.town == 'Bonn').sum())"),
        ("How many are there for each rent?", "print(flats.T)"),
        ("Increase in floor by town", "print(flats.groupby('town').floor.diff().sum())"),
        ("Convert 5 miles to a number of km", "print(5 * 1.609)"),
    ],
)
def test_sound_code_is_not_sent_back(task, code):
    assert guided(task, code, namespace=lettings())[0].reason.startswith("By rule: 2 of 2 tries")


@pytest.mark.parametrize(
    ("task", "hint"),
    [
        ("How many allow pets?", "flats['pets'].isin(['Y', 'yes'])"),
        ("How much do we earn?", "pd.to_numeric(flats['rent']"),
        ("Mean floor? -1 means unknown", "flats['floor'] != -1"),
    ],
)
def test_untidy_columns_are_pointed_out(task, hint):
    assert hint in guided(task, "print(1)", namespace=lettings())[1].asked("code")[0]


def test_the_example_that_suits_the_request_names_the_users_table():
    import polars as pl

    task, example = "Which shop has the second most orders?", "sales['Line'].value_counts()"
    _, script = guided(task, "print('Oslo')", "print('Lima')", "print('Oslo')")
    assert [example in asked for asked in script.asked("code")] == [True, True, False]
    _, script = guided(task, "print('Oslo')", namespace={"sales": pl.DataFrame(sales().to_dict("list"))})
    assert example not in script.asked("code")[0]


def test_a_reply_that_runs_on_is_dropped_and_the_model_is_asked_in_another_way():
    endless = ak.Reply("```python\n" + "# Next, think again\n" * 50, cut_off=True)
    run, script = guided("How many units?", replies={"code": [endless, block(TOTAL), endless, block(TOTAL)]})
    assert run.reason == "By rule: 2 of 3 tries gave this result." and run.answer == "It is 127."
    assert [each.max_tokens for each in script.requests if each.purpose == "code"] == [250, 500, 250, 250]
