"""The browser among the rest: forks, rollback, secrets and the end of a run."""

import gc
import threading

import pytest

import agentkernel as ak
from agentkernel.core.run import journal_of
from agentkernel.core.secrets import HIDDEN
from tests.support.scripts import DONE, Script, go_on, plan, text_of
from tests.support.site import Response, attachment, ref

KEY = "ghp_" + "a1B2" * 9


def surfing(*moves):
    """In a move, "on" gives an element by its words."""

    def reply(move):
        def to(request):
            page = text_of(request).rpartition("<page>")[2]
            return {**move, "ref": ref(page, move["on"])} if "on" in move else move

        return to

    rounds = [go_on(f"Move {n}", "WebSurfer") for n in range(2, len(moves) + 1)]
    return Script(plan=plan("WebSurfer"), browse=list(map(reply, moves)), progress=[*rounds, DONE])


def visit(url):
    return {"action": "visit", "url": url}


def click(words):
    return {"action": "click", "on": words}


def browsed(run):
    return [step for step in run if step.kind == "browse"]


@pytest.fixture
def start(tmp_path):
    runs = []

    def start(script, **options):
        runs.append(script.team(**options).start("Use the web.", namespace={}, workspace=tmp_path).finish())
        return runs[-1]

    yield start
    for run in runs:
        run.close()


def test_a_run_that_is_dropped_closes_its_page(site, tmp_path):
    script = surfing(visit(site.page("Open")))
    team = script.team()
    run = team.start("Use the web.", namespace={}, workspace=tmp_path).finish()
    closed = threading.Event()
    journal_of(run).world.parts["browser"].session._controller.window.context.on(
        "close", lambda _: closed.set()
    )
    run = team.start("Take the place of the last run.", namespace={}, workspace=tmp_path)
    script.requests.clear()  # each refers to its run
    gc.collect()
    assert closed.wait(10)


def test_a_run_whose_browser_was_reopened_replays(site, tmp_path_factory, tmp_path):
    site.page("Arrived", "/end")
    team = surfing(visit(site.page("<a href=/end>Onward</a>")), click("Onward")).team()
    run = team.start("Use the web.", namespace={}, workspace=tmp_path)
    run.step(2)
    run.close()
    run.finish().close()
    ak.record(run, tape := tmp_path_factory.mktemp("tapes") / "run.json")
    again = ak.Team(f"replay:{tape}").start("Use the web.", namespace={}, workspace=tmp_path).finish()
    again.close()
    assert again.status == "done", again.reason
    assert "Arrived" in browsed(again)[-1].content


def test_a_fork_opens_its_own_copy_of_a_local_page(start, tmp_path):
    (page := tmp_path / "report.html").write_text("As it was")
    run = start(surfing(visit(page.as_uri()), {"action": "scroll"}))
    page.write_text("Edited since")
    fork = run.fork(browsed(run)[0].index)
    fork.step(2)
    fork.say("Look again.").finish().close()
    assert "As it was" in browsed(fork)[-1].content


@pytest.mark.parametrize(
    ("html", "status"),
    [
        ("<a href=/data onclick=\"fetch('/count', {method: 'POST'})\">Get</a>", "done"),
        ("<button onclick=\"fetch('/count', {method: 'POST'}); location = '/data'\">Get</button>", "waiting"),
    ],
    ids=["link", "button"],
)
def test_a_download_outlasts_a_held_request(start, site, tmp_path, html, status):
    site.page(attachment("table.csv", "a,b"), "/data")
    run = start(surfing(visit(site.page(html)), click("Get")))
    assert (run.status, site.writes) == (status, [])
    if run.pending:
        run.approve().finish()
    assert "Saved downloads/table.csv" in browsed(run)[-1].content
    assert (tmp_path / "downloads/table.csv").read_text() == "a,b"
    run.undo()
    assert not (tmp_path / "downloads/table.csv").exists()


def test_a_pdf_that_was_undone_is_fetched_again(start, site, tmp_path):
    from matplotlib.figure import Figure

    figure = Figure()
    figure.text(0.1, 0.5, "417 otters")
    figure.savefig(source := tmp_path.parent / f"{tmp_path.name}.pdf")
    url = site.page(Response(source.read_bytes(), headers={"Content-Type": "application/pdf"}), "/count.pdf")
    run = start(surfing(visit(url)))
    run.undo()
    assert not (tmp_path / "downloads/count.pdf").exists()
    assert "417 otters" in browsed(run.say("Get it again.").finish())[-1].content
    assert (tmp_path / "downloads/count.pdf").exists()


def test_a_denied_request_does_not_go_out_with_the_next_approval(start, site):
    html = """<script>const erase = () => fetch('/erase', {method: 'DELETE'}).catch(() => setTimeout(erase))
    </script><button onclick="erase()">Erase</button><form method=post action=/buy><button>Buy</button>"""
    run = start(surfing(visit(site.page(html)), click("Erase"), click("Buy")))
    run.deny("No.").finish().approve().finish().close()
    assert [request.path for request in site.writes] == ["/buy"]


def test_an_approval_does_not_cover_a_site_that_was_not_named(start, site):
    elsewhere = site.page("", "/other").replace("127.0.0.1", "localhost")
    then = f"fetch('{elsewhere}', {{method: 'POST', mode: 'no-cors'}})"
    html = f"<button onclick=\"fetch('/like', {{method: 'POST'}}).then(() => {then})\">Like</button>"
    run = start(surfing(visit(site.page(html)), click("Like"))).approve().finish()
    assert ("localhost" in run.reason, [request.path for request in site.writes]) == (True, ["/like"])
    run.approve().finish()
    assert [request.path for request in site.writes] == ["/like", "/other"]


def test_under_always_a_held_request_is_sent_once(start, site):
    html = "<button onclick=\"fetch('/like', {method: 'POST'})\">Like</button>"
    run = start(surfing(visit(site.page(html)), click("Like")), ask="always")
    for _ in ("visit", "click", "request"):
        assert (run.status, site.writes) == ("waiting", [])
        run.approve().finish()
    assert (run.status, len(site.writes)) == ("done", 1)


def test_key_files_and_the_store_are_neither_opened_nor_uploaded(start, site, tmp_path):
    (tmp_path / ".env").write_text("DATABASE=open-sesame")
    (tmp_path / "credentials.json").write_text('{"login": "open-sesame"}')
    (tmp_path / ".git").mkdir()
    (tmp_path / ".git/config").write_text("open-sesame")
    names = (".env", "credentials.json", ".git/config")
    run = start(
        surfing(
            *(visit((tmp_path / name).as_uri()) for name in names),
            visit(site.page("<input type=file aria-label=File>")),
            {"action": "upload", "on": "File", "path": ".env"},
        ),
        ask="never",
    )
    assert [step.ok for step in browsed(run)] == [False, False, False, True, False]
    assert not any("open-sesame" in step.content for step in run)
    assert not (tmp_path / "downloads").exists()


def test_a_key_on_a_page_stays_out_of_snapshots(start, site):
    site.page(f"<input aria-label=Key value={KEY}><input aria-label=Name value=Ada>", "/keys")
    run = start(surfing(visit(site.page(f"<a href=/keys?new={KEY}>Make</a>")), click("Make")))
    journal = journal_of(run)
    stored = bytes(journal.store.chunks.get(journal.snapshot["browser"]["session"].chunks[0])).decode()
    assert "Ada" in stored
    assert KEY not in stored


def test_a_hidden_key_is_not_sent_in_place_of_the_real_one(start, site):
    login = "<form method=post><input type=password name=word aria-label=Password>"
    typing = {"action": "type", "on": "Password", "text": HIDDEN, "enter": True}
    run = start(surfing(visit(site.page(login)), typing), ask="never")
    assert (site.writes, browsed(run)[-1].ok, run.status) == ([], False, "done")
