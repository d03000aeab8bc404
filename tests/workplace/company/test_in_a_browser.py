"""A team's real Chromium and real git, against the run's own intranet."""

import random
import shutil

import pytest

import agentkernel as ak
from tests.support.browsing import names  # noqa: F401
from tests.support.company import actions, browse, shell, team_doing, tool

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
CLONE = "git clone -q http://intranet.example/code/ledgerlite.git"


def texts(run, channel="#general"):
    return [message.text for message in ak.Company.of(run).root.chat.history(channel)[1:]]


def test_a_forked_browser_keeps_its_page_and_login_and_writes_to_its_own_company(company, start):
    run = start(
        team_doing(
            browse("click", 'link "Chat"'),
            browse("click", 'link "#general'),
            browse("type", 'textbox "Message"', text="<b>Hello</b>"),
            browse("click", 'button "Send"'),
        )
    ).finish()
    assert run.status == "done", run.reason
    assert all(step.ok for step in actions(run))
    assert texts(run) == ["<b>Hello</b>"]
    assert "<b>Hello</b>" in actions(run)[-1].content
    assert list(run.changes.name) == ["chat/#general/2"]

    fork = run.fork(at=actions(run)[2].index)
    assert texts(fork) == []
    fork.finish().close()
    assert (texts(fork), texts(run)) == (["<b>Hello</b>"], ["<b>Hello</b>"])
    assert len(company.root.chat.history("#general")) == 1


def test_signing_in_downloading_uploading_and_searching_need_no_approval(company, start, tmp_path):
    run = start(
        team_doing(
            browse("type", 'textbox "Username"', text="sam"),
            browse("type", 'textbox "Password"', text="not-it", enter=True),
            browse("type", 'textbox "Password"', text=company.password("sam"), enter=True),
            browse("search", query="all hands"),
            browse("click", 'link "All hands.pptx'),
            browse("click", 'link "Download"'),
            browse("visit", url="http://intranet.example/drive/Shared"),
            browse("upload", 'button "File"', path="downloads/All hands.pptx"),
            browse("click", 'button "Upload"'),
            browse("visit", url="http://www.news.test/"),
        ),
        signed_in=False,
        tools=False,
    ).finish()
    assert run.status == "done", run.reason
    steps = actions(run)
    assert [step.ok for step in steps] == [True, False, *[True] * 7, False]
    assert "Invalid username or password" in steps[1].content
    assert "Ship the mobile app" in steps[4].content
    assert "not on the list of allowed sites" in steps[-1].content
    original = company.root.drive.download("Company/All hands.pptx")
    assert ak.Company.of(run).root.drive.download("Shared/All hands.pptx") == original


@needs_git
def test_plain_git_clones_and_pushes_unasked_and_a_fork_has_its_own_clone(company, start, tmp_path):
    team = team_doing(
        shell(f"{CLONE} && cd ledgerlite && git checkout -qb notes"),
        shell(
            "cd ledgerlite && echo hi > NOTES && git add . && git commit -qm Notes && git push origin notes"
        ),
        shell("cd ledgerlite && git push origin HEAD:main"),
        tool("open_merge_request", repo="ledgerlite", branch="notes", title="Notes"),
        tool("merge", repo="ledgerlite", number=1),
        shell("cd ledgerlite && git checkout -q main && git pull -q && git log --format=%an"),
    )
    run = start(team, browser=False).finish()
    steps = actions(run)
    assert [step.ok for step in steps] == [True, True, False, True, True, True], [s.content for s in steps]
    assert "main is protected" in steps[2].content
    assert "Sam Newcomb" in steps[-1].content
    assert (tmp_path / "ledgerlite/NOTES").read_text() == "hi\n"
    assert not any("127.0.0.1" in step.content for step in steps)
    assert "127.0.0.1" not in (tmp_path / "ledgerlite/.git/config").read_text()

    parents_log = (tmp_path / "ledgerlite/.git/logs/HEAD").read_text()
    fork = run.fork(at=steps[0].index)
    assert "notes" not in ak.Company.of(fork).root.code.repo("ledgerlite").branches
    fork.finish().close()
    assert [step.ok for step in actions(fork)] == [step.ok for step in steps]
    assert ak.Company.of(fork).root.code.read("ledgerlite", "NOTES") == "hi\n"
    assert (tmp_path / "ledgerlite/.git/logs/HEAD").read_text() == parents_log
    assert "NOTES" not in company.root.code.files("ledgerlite")


@needs_git
def test_trials_push_unasked_and_each_to_a_company_of_its_own(company, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    team = team_doing(
        tool("clone", repo="ledgerlite"),
        shell("cd ledgerlite\necho more >> VERSION\ngit commit -qam More\ngit push -q origin HEAD:more"),
    )
    teams = {"team": company.equip(team, browser=False)}
    results = ak.evaluate([ak.Task("push", "Work", expected="")], teams, repeats=2, sandbox=False)
    for trial in results.df.run_id:
        log = ak.Company.of(results.run(trial)).root.code.log("ledgerlite", "more")
        assert [commit.message for commit in log] == ["More", "Initial commit"]
    assert len(results.df) == 2
    assert list(company.root.code.repo("ledgerlite").branches) == ["main"]


@needs_git
def test_git_takes_shallow_clones_large_pushes_and_odd_files_through_a_merge(company, start, tmp_path):
    company.root.code.commit("ledgerlite", "main", {"LATER": "x"}, "Later")
    (tmp_path / "large").write_bytes(random.Random(0).randbytes(1_500_000))
    address = "http://sam@intranet.example/code/ledgerlite.git"
    team = team_doing(
        shell(
            f"git clone -q --depth 1 {address} && cd ledgerlite && cp ../large 'two  spaces' && "
            "chmod +x ledger.py && git add -A && git commit -qm Odd && git push -q origin HEAD:odd"
        ),
        tool("open_merge_request", repo="ledgerlite", branch="odd", title="Odd"),
        tool("merge", repo="ledgerlite", number=1),
        shell("cd ledgerlite && git pull -q --ff-only && git fsck && test -x ledger.py -a -f 'two  spaces'"),
        ask="never",
    )
    run = start(team, browser=False).finish()
    assert [step.ok for step in actions(run)] == [True] * 4, [step.content for step in actions(run)]
    fork = run.fork()
    assert not (fork.workspace / "ledgerlite/.git").is_symlink()
    fork.close()


@needs_git
@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_a_sandboxed_team_works_on_code_through_the_tools(start, tmp_path):
    team = team_doing(
        tool("clone", repo="ledgerlite"),
        shell("cd ledgerlite && git log --format=%s && echo 2.0.0 > VERSION && ln -s /nowhere/else link"),
        tool("push", repo="ledgerlite", branch="bump", message="Bump"),
        shell("rm ledgerlite/link"),
        tool("push", repo="ledgerlite", branch="bump", message="Bump"),
        sandbox=True,
        ask="never",
    )
    run = start(team, browser=False).finish()
    steps = actions(run)
    assert [step.ok for step in steps] == [True, True, False, True, True], [s.content for s in steps]
    assert "Initial commit" in steps[1].content
    assert "outside the workspace" in steps[2].content
    assert ak.Company.of(run).root.code.read("ledgerlite", "VERSION", "bump") == "2.0.0\n"
