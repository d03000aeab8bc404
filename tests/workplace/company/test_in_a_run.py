"""The company as a part of a run's world, and its tools."""

import os
import pickle

import cloudpickle
import pytest

import agentkernel as ak
from agentkernel.core.run import journal_of
from agentkernel.team.variants import changed
from agentkernel.workplace.company import ServiceError
from agentkernel.workplace.company.session import state_of
from agentkernel.workplace.company.tools import tools_for
from tests.support.company import actions, team_doing, tool

FIRE_DRILL = "Company/Fire drill.pdf"


@pytest.fixture
def team():
    return team_doing(
        tool("download", path=FIRE_DRILL),
        tool("upload", file="downloads/Fire drill.pdf", folder="Shared"),
        tool("delete_drive", path="Shared/Old.txt"),
        tool("send_chat", to="nobody", text="Hello"),
        tool("read_mail", number=1),
    )


@pytest.fixture
def run(company, start, team):
    company.login("noor").drive.upload("Shared/Old.txt", "old")
    return start(team, services=["drive", "send_chat", "read_mail"]).finish()


def shared(company):
    return [item.name for item in company.root.drive.list("Shared")]


def test_a_run_changes_its_own_copy_and_says_what_changed(company, run):
    assert run.status == "done"
    assert (shared(company), shared(ak.Company.of(run))) == (["Old.txt"], ["Fire drill.pdf"])
    changes = run.changes.query("what == 'company'")
    assert changes[["name", "change"]].values.tolist() == [
        ["drive/Shared/Fire drill.pdf", "created"],
        ["drive/Shared/Old.txt", "deleted"],
    ]
    assert "Error 404: There is no person 'nobody'" in actions(run)[3].content
    assert "GIT_CONFIG_COUNT" not in os.environ


def test_the_company_of_any_past_step_can_be_read_even_from_the_store(run, tmp_path):
    expected = [["Old.txt"], ["Fire drill.pdf", "Old.txt"], ["Fire drill.pdf"]]
    for each in (run, ak.load(run.id, workspace=tmp_path)):
        assert [shared(ak.Company.of(each, at=step.index)) for step in actions(run)[:3]] == expected
    with pytest.raises(ak.Error, match="out of range"):
        ak.Company.of(run, at=len(run))


def test_a_fork_and_a_loaded_run_have_exactly_the_company_of_their_step(company, team, run, tmp_path):
    company.login().wiki.write("Later", "Written after the run began")
    loaded = ak.load(run.id, driver=company.equip(team), workspace=tmp_path)
    for fork in (run.fork(), loaded.fork()):
        assert state_of(ak.Company.of(fork)).rows() == state_of(ak.Company.of(run)).rows()
        ak.Company.of(fork).login().drive.delete("Shared/Fire drill.pdf")
        assert shared(ak.Company.of(run)) == ["Fire drill.pdf"]


def test_an_unchanged_company_stores_nothing(run, monkeypatch):
    journal = journal_of(run)
    part = journal.world.parts["company"]
    monkeypatch.setattr(journal.store.chunks, "put", None)
    assert part.snapshot() == journal.snapshot["company"]


def test_undo_is_about_the_users_files_alone(run):
    assert set(run.undo().what) == {"file"}
    assert shared(ak.Company.of(run)) == ["Fire drill.pdf"]


def test_what_a_failed_action_did_in_the_company_is_rolled_back(start):
    class Careless:
        name, description = "Careless", "Posts, then fails."

        def act(self, turn):
            turn.part("company").company.login().chat.send("#product", "Half done")
            raise RuntimeError("And then")

    run = start(team_doing(("Careless", None), agents=[Careless()], heal=True), services="people")
    run.step(2)
    assert "Rolled back: company chat/#product/1" in run[-1].content
    assert ak.Company.of(run).root.chat.history("#product") == []


def test_after_a_rollback_new_messages_are_unread_and_the_clone_can_still_be_pushed(company, start, tmp_path):
    def push(company):
        return company.use("push", workspace=tmp_path, repo="ledgerlite", branch="bump", message="Bump")

    class Careless:
        name, description = "Careless", "Talks and pushes, then fails."

        def act(self, turn):
            company = turn.part("company").company
            company.use("send_chat", to="mara", text="Hello")
            company.use("send_mail", to="mara", subject="Hello", body="")
            push(company)
            raise RuntimeError("And then")

    company.use("clone", workspace=tmp_path, repo="ledgerlite")
    (tmp_path / "ledgerlite/VERSION").write_text("9\n")
    run = start(team_doing(("Careless", None), agents=[Careless()], heal=True), services="people")
    run.step(2)
    mara, sam = map(ak.Company.of(run).login, ("mara", "sam"))
    mara.chat.send("sam", "News")
    for _ in range(2):
        mara.mail.send("sam", "News", "")
    assert "News" in [message.text for message in sam.chat.unread()]
    assert [mail.subject for mail in sam.mail.unread()] == ["Welcome", "News", "News"]
    assert "Pushed" in push(sam.company)


def test_a_run_without_snapshots_has_the_company_as_it_was_at_the_start(company, start):
    run = start(team_doing(tool("find_people"), snapshots=False), services="people")
    company.login().wiki.write("Later", "Text")
    assert not ak.Company.of(run).root.wiki.exists("Later")


def test_a_key_in_a_clones_settings_is_not_stored(company, start, tmp_path, monkeypatch):
    monkeypatch.setenv("FORGE_TOKEN", key := "a1b2c3d4e5f6g7h8i9j0k1l2")
    company.use("clone", workspace=tmp_path, repo="ledgerlite")
    with (tmp_path / "ledgerlite/.git/config").open("a") as config:
        config.write(f'[remote "other"]\n\turl = https://me:{key}@elsewhere.test/app.git\n')
    entry = journal_of(start(team_doing(tool("find_people")))).snapshot["clones"]["ledgerlite/.git"]
    assert "holds keys" in entry.problem
    assert not entry.chunks


def test_an_equipped_team_pickles_can_be_varied_and_plays_a_colleague_itself(company, tmp_path):
    team = company.equip(team_doing(tool("send_chat", to="kofi", text="Hello?")), "mara", services="chat")
    team = changed(pickle.loads(cloudpickle.dumps(team)), ask="never")
    runs = [team.start("Work", namespace={}, workspace=tmp_path).finish() for _ in range(2)]
    for run in runs:
        assert [m.sender for m in ak.Company.of(run).login("mara").chat.history("kofi")] == ["mara", "kofi"]
        run.close()
    assert company.root.people.get("mara").played


def test_equipping_keeps_the_teams_own_tools_and_refuses_what_cannot_work(company, tmp_path):
    def own() -> str:
        """The user's tool."""

    plain = team_doing(tool("own"), tools=[own], agents=["Coder"])
    team = company.equip(company.equip(plain, services="wiki"), services=["people", "read_wiki"])
    assert [source.name for source in team.tools.sources] == ["own", "find_people", "read_wiki"]
    online = company.equip(company.equip(plain, browser=True), internet=True)
    assert online.agents["WebSurfer"]._settings.allow is None
    with pytest.raises(ak.Error, match="no service or tool 'fax'"):
        company.equip(plain, services=["fax"])
    with pytest.raises(ak.Error, match="no way into the company"):
        company.equip(plain, tools=False)
    with pytest.raises(ak.Error, match="has no company"):
        ak.Company.of(plain.start("Work", namespace={}, workspace=tmp_path))


def test_every_tool_does_its_job(company, tmp_path):
    (tmp_path / "n.txt").write_text("Numbers")
    code, first = {"repo": "ledgerlite"}, {"repo": "ledgerlite", "number": 1}
    file = code | {"path": "VERSION", "message": "Bump"}
    calls = [
        ("find_people", {"query": "invoice"}, "kofi: Kofi"),
        ("list_chats", {}, "#general (1 unread)"),
        ("read_chat", {"name": "#general"}, "odile: Please welcome"),
        ("send_chat", {"to": "mara", "text": "Done."}, "mara replies: Thanks"),
        ("create_channel", {"name": "pens", "members": ["noor"]}, "sam, noor"),
        ("invite", {"channel": "pens", "person": "kofi"}, "sam, noor, kofi"),
        ("send_mail", {"to": "kofi", "subject": "N", "body": "See", "attach": ["n.txt"]}, "kofi replies"),
        ("list_mail", {}, "Welcome (unread)"),
        ("read_mail", {"number": 2}, "Attachments: n.txt"),
        ("save_attachment", {"number": 2, "name": "n.txt"}, "downloads/n.txt"),
        ("upload", {"file": "n.txt", "folder": "Shared/m.txt"}, "Stored as Shared/m.txt,"),
        ("write_drive", {"path": "Shared/n.txt", "text": "Other"}, "version 1"),
        ("download", {"path": "Shared/n.txt"}, "downloads/n (1).txt"),
        ("share", {"path": "Shared/n.txt", "who": "hr"}, "hr (view)"),
        ("move_drive", {"path": "Shared/n.txt", "to": "Shared/o.txt"}, "Shared/o.txt"),
        ("read_drive", {"path": "Shared/o.txt"}, "Other"),
        ("delete_drive", {"path": "Shared/m.txt"}, "Deleted"),
        ("list_drive", {}, f"{FIRE_DRILL}\nShared/o.txt"),
        ("write_wiki", {"title": "Pens", "text": "Blue ink"}, "version 1"),
        ("search_wiki", {"query": "ink"}, "Pens"),
        ("read_wiki", {"title": "pens"}, "Blue ink"),
        ("create_ticket", {"project": "OPS", "title": "Pens", "assignee": "noor"}, "OPS-3 Pens"),
        (
            "update_ticket",
            {"key": "OPS-3", "status": "done", "assignee": "", "comment": "Got"},
            "assignee: noor",
        ),
        ("read_ticket", {"key": "OPS-3"}, "sam: Got"),
        ("list_tickets", {"status": "done"}, "OPS-3"),
        ("read_code", code, "VERSION\n"),
        ("clone", code, "into ledgerlite/"),
        ("write_code", file | {"branch": "two", "text": "2\n"}, "Committed"),
        ("write_code", file | {"branch": "three", "text": "3\n"}, "Committed"),
        ("list_repos", {}, "main, two, three"),
        ("open_merge_request", code | {"branch": "two", "title": "Two"}, "!1 Two"),
        ("open_merge_request", code | {"branch": "three", "title": "Three"}, "!2 Three"),
        ("update_merge_request", first | {"reviewer": "bram"}, "reviewer: bram"),
        ("merge", first, "state: merged"),
        ("read_merge_request", code | {"number": 2}, "Conflict in VERSION"),
        ("resolve_conflicts", code | {"number": 2, "files": {"VERSION": "3\n"}}, "Resolved"),
        ("list_merge_requests", code, "!2 Three (state: open"),
        ("list_commits", code, "sam: Merge two into main"),
        ("open_issue", code | {"title": "Slow"}, "#2 Slow"),
        ("update_issue", first | {"state": "closed", "comment": "No"}, "state: closed"),
        ("read_issue", first, "sam: No"),
        ("list_issues", code, "#2 Slow"),
    ]
    for name, arguments, expected in calls:
        assert expected in company.use(name, workspace=tmp_path, **arguments)
    assert {name for name, _, _ in calls} | {"push"} == {each.name for each in tools_for("sam")}
    assert (tmp_path / "downloads/n.txt").read_text() == "Numbers"


@pytest.mark.parametrize(
    "file", ["../outside.txt", "link.txt", ".env", ".agentkernel/notes.txt", "absent.txt"]
)
def test_a_tool_takes_no_file_from_outside_the_workspace_and_no_keys(company, tmp_path, file):
    workspace = tmp_path / "work"
    (workspace / ".agentkernel").mkdir(parents=True)
    for path in (tmp_path / "outside.txt", workspace / ".env", workspace / ".agentkernel/notes.txt"):
        path.write_text("private")
    (workspace / "link.txt").symlink_to(tmp_path / "outside.txt")
    with pytest.raises(ServiceError):
        company.use("upload", workspace=workspace, file=file, folder="Shared")
    assert shared(company) == []


def test_a_download_follows_no_link_out_of_the_workspace(company, tmp_path):
    (workspace := tmp_path / "work").mkdir()
    (workspace / "downloads").symlink_to(tmp_path)
    with pytest.raises(ServiceError, match="outside the workspace"):
        company.use("download", workspace=workspace, path=FIRE_DRILL)
