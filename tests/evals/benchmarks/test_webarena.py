"""Invented tasks in WebArena's layout, against a site that the test serves."""

import json
from pathlib import Path

import cloudpickle
import pytest

import agentkernel as ak
from agentkernel.evals.benchmarks.webarena_checks import Contents, answer_matches, url_matches
from agentkernel.evals.tasks.launch import finish_unattended, start_task
from agentkernel.evals.tasks.scoring import score_run
from tests.support.scripts import Script, plan, text_of
from tests.support.site import Response, Site, redirect, ref

MEMBERS = """<table><tr><td data-label=Account><span class=gl-avatar-labeled-sublabel>@ann</span>
<td class=col-max-role><span>Guest</span></table>"""


def load(folder, url="http://shop.test:7770", *, check=None, change=None, **options):
    record = {
        "task_id": 0,
        "sites": ["shopping"],
        "intent": "Post a note at __SHOPPING__",
        "intent_template_id": 279,
        "start_url": "__SHOPPING__/new",
        "storage_state": "./.auth/shopping_state.json",
        "eval": check or strings(exact_match="Posted"),
    }
    cookie = {"name": "user", "value": "ann", "domain": "127.0.0.1", "path": "/"}
    records = [record | (change or {}), record | {"task_id": 1, "sites": ["map"]}]
    for name, data in {
        "config_files/test.raw.json": records,
        ".auth/shopping_state.json": {"cookies": [cookie]},
    }.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(data, indent=1))
    with pytest.warns(UserWarning, match="1 task.* left out, .*map"):
        [task] = ak.benchmarks.webarena(folder, {"shopping": url}, **options)
    return task


def strings(**references):
    return {"eval_types": ["string_match"], "reference_answers": references, "string_note": "No such shop"}


def pages(url, locator, prep_actions=(), **required):
    target = {"url": url, "locator": locator, "required_contents": required, "prep_actions": prep_actions}
    return {"eval_types": ["program_html"], "program_html": [target]}


def poster():
    def browse(request):
        return {"action": "click", "ref": ref(text_of(request).rpartition("<page>")[2], 'button "Post"')}

    return Script(plan=plan("WebSurfer"), browse=browse, answer="Posted").team()


@pytest.fixture(scope="module")
def site():
    def api(data):
        return lambda r: (
            json.dumps(data) if r.headers["Authorization"] == "Bearer t" else Response(status=401)
        )

    reviews = [{"nickname": name, "ratings": [{"percent": n}]} for name, n in (("Bo", 20), ("Cy", 80))]
    with Site(
        {
            "/new": "<form method=post action=/post><input type=hidden name=t value=hi><button>Post</button>",
            "/post": redirect("/f/books/7/a-title?sort=new&page=2"),
            "/f/books/7/a-title": "<h1>Tom &amp; Jerry</h1>",
            "/f/books/7/": lambda request: f"<p>By {request.headers.get('Cookie')}</p>",
            "/members": MEMBERS,
            "/sales/order/view/order_id/12/": "<h1>Order 12</h1>",
            "/rest/default/V1/integration/admin/token": lambda r: (
                '"t"' if b"right" in r.body else Response(status=401)
            ),
            "/rest/V1/orders": api({"items": [{"increment_id": "000012"}]}),
            "/rest/V1/products/B1/reviews": api(reviews),
        }
    ) as site:
        yield site


@pytest.fixture(scope="module")
def run(site, tmp_path_factory):
    task = cloudpickle.loads(cloudpickle.dumps(load(tmp_path_factory.mktemp("copy"), site.url)))
    run = start_task(task, poster(), tmp_path_factory.mktemp("trial"), seed=0)
    finish_unattended(task, run)
    yield run
    run.close()


def test_the_team_starts_logged_in_and_may_send_forms(run, site):
    assert f"Post a note at {site.url}" in run.task
    assert (site.writes[0].form, site.writes[0].headers["Cookie"]) == ({"t": "hi"}, "user=ann")
    assert "human" not in [step.kind for step in run]


@pytest.mark.parametrize(
    ("check", "value"),
    [
        (strings(exact_match="'posted'"), 1),
        (strings(must_include=["post", "twice"]), 0),
        (pages("last", "", must_include=["Nobody |OR| tom & jerry"]), 1),
        (pages("last", "document.querySelector('h2').outerText", must_include=["Tom"]), 0),
        (
            pages(
                "func:reddit_get_post_url('__last_url__')",
                "document.body.outerText",
                exact_match="By user=ann",
            ),
            1,
        ),
        (pages("__SHOPPING__/members", "document.title", ["document.title = 'x'"], exact_match="x"), 1),
        (
            pages(
                "__SHOPPING__/members",
                "func:gitlab_get_project_memeber_role(__page__, 'ann')",
                exact_match="Guest",
            ),
            1,
        ),
        (pages("__SHOPPING__/never-made", "", must_include=["Tom"]), 0),
        (pages("func:shopping_get_latest_order_url()", "", must_include=["Order 12"]), 1),
        (pages("last", "func:shopping_get_sku_latest_review_author('B1')", exact_match="Cy"), 1),
        (pages("last", "func:shopping_get_sku_latest_review_rating('B1')", exact_match="20"), 0),
        ({"eval_types": ["url_match"], "reference_url": "__SHOPPING__/f/books/7/a-title?sort=new"}, 1),
        ({"eval_types": ["url_match"], "reference_url": "__SHOPPING__/members"}, 0),
    ],
)
def test_checks(run, site, tmp_path, check, value):
    score = score_run(load(tmp_path, site.url, check=check, shop_login=("admin", "right")), run)
    assert (score.value, score.error) == (value, None)


@pytest.mark.parametrize(
    ("url", "login", "reason"),
    [
        ("func:open('made', 'w')", None, "no helper that is known"),
        ("func:reddit_get_post_url(open('made', 'w'))", None, "no helper that is known"),
        ("func:shopping_get_latest_order_url()", None, "shop_login="),
        ("func:shopping_get_latest_order_url()", ("admin", "wrong"), "401"),
        ("http://unlisted.test/", None, "could not be opened"),
    ],
)
def test_a_check_that_cannot_be_made_is_a_missing_score(run, site, tmp_path, url, login, reason):
    score = score_run(load(tmp_path, site.url, check=pages(url, "", exact_match="x"), shop_login=login), run)
    assert score.value is None
    assert reason in score.error
    assert not Path("made").exists()


@pytest.mark.parametrize(
    ("references", "answer", "verdicts", "value"),
    [
        (["one", "two"], "Both", ["pass", "pass"], 1),
        (["one", "two"], "One", ["pass", "fail"], 0),
        (["one"], "One", ["?"] * 3, None),
        ("N/A", " n/a", [], 1),
        ("N/A", "The shop is gone", ["pass"], 1),
    ],
)
def test_fuzzy_matches_go_to_the_judge(tmp_path, references, answer, verdicts, value):
    script = Script(judge=[{"reason": "", "verdict": verdict} for verdict in verdicts])
    task = load(tmp_path, check=strings(fuzzy_match=references), judge=ak.Scripted(script))
    assert (task.scorer(answer, None).value, len(script.requests)) == (value, len(verdicts))
    assert all(("No such shop" in asked) == (references == "N/A") for asked in script.asked("judge"))


def test_several_start_pages_and_one_that_is_down(site, tmp_path):
    task = load(tmp_path, site.url, change={"start_url": "__SHOPPING__/new |AND| __SHOPPING__/members"})
    script = Script(plan=plan("WebSurfer"), browse={"action": "scroll"})
    run = start_task(task, script.team(), Path.cwd(), seed=0).finish()
    run.close()
    assert all(part in script.asked("browse")[0] for part in ("/new (this one)", "/members"))
    with pytest.raises(ak.Error, match=r"did not open.*404"):
        start_task(load(tmp_path, site.url, change={"start_url": "__SHOPPING__/x"}), poster(), Path.cwd(), 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"storage_state": "./.auth/other.json"}, "'storage_state' needs the cookie file"),
        ({"eval": {"eval_types": ["vibes"]}}, "'eval.eval_types.0'"),
        ({"eval": {"eval_types": []}}, "'eval.eval_types' has nothing to check"),
        ({"eval": strings(must_include=[])}, "'eval.reference_answers' has nothing to check"),
        ({"eval": strings(exact="x")}, "'eval.reference_answers.exact'"),
    ],
)
def test_a_bad_task_is_named(tmp_path, change, message):
    with pytest.raises(ak.Error, match=f"line 2: the field {message}"):
        load(tmp_path, change=change)


def test_one_character_must_be_a_whole_word():
    answers = {"0": True, "It is $0.": True, "0, sadly": True, "10": False, "0.5": False, "1,0": False}
    assert {a: answer_matches(a, Contents(must_include=["0"])) for a in answers} == answers
    assert answer_matches("10 a", Contents(must_include=["0", "a"]))


def test_urls():
    reference = "http://a/list/?sort=new |OR| http://a/all?sort=top&tag=x"
    urls = {"a/list/2?sort=top&tag=x&p=1": True, "a/all?sort=new": False, "b/all?sort=top&tag=x": False}
    assert {url: url_matches(f"http://{url}", reference) for url in urls} == urls
