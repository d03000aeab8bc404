"""What is kept from a person shows in no tool, page, search or git reply."""

import pytest

from agentkernel.workplace.company import ServiceError
from agentkernel.workplace.company.intranet import search
from tests.support.company import Visitor

SECRET = "Zebrawood"
TOOLS = [
    ("list_chats", {}),
    ("read_chat", {"name": "#hr"}),
    ("read_chat", {"name": "mara"}),
    ("list_mail", {}),
    ("read_mail", {"number": 2}),
    ("save_attachment", {"number": 2, "name": "Zebrawod"}),
    ("list_drive", {"folder": "HR"}),
    ("read_drive", {"path": "HR/Plan.txt"}),
    ("read_drive", {"path": "HR/Zebrawod.txt"}),
    ("search_wiki", {"query": "zebra"}),
    ("read_wiki", {"title": "Plan"}),
    ("read_wiki", {"title": "Zebrawod"}),
    ("list_tickets", {}),
    ("read_ticket", {"key": "PAY-1"}),
    ("list_repos", {}),
    ("read_code", {"repo": "pay", "path": "README.md"}),
    ("list_commits", {"repo": "pay", "branch": "plan"}),
    ("list_issues", {"repo": "pay"}),
    ("read_issue", {"repo": "pay", "number": 1}),
    ("list_merge_requests", {"repo": "pay"}),
    ("read_merge_request", {"repo": "pay", "number": 1}),
    ("clone", {"repo": "pay", "branch": "plan"}),
]
PAGES = """/chat /chat/channel/hr /chat/with/mara /mail /mail/2 /mail/2/attachment/a.txt /drive/HR
/drive/HR/Plan.txt /download/HR/Plan.txt /wiki /wiki/page/Plan /wiki/edit/Plan /tracker /tracker/PAY
/tracker/ticket/PAY-1 /code /code/pay /code/pay/file/README.md /code/pay/edit/README.md
/code/pay/commits?ref=plan /code/pay/issues/1 /code/pay/merges/1
/code/pay.git/info/refs?service=git-upload-pack /code/pay.git/info/refs?service=git-receive-pack""".split()  # noqa: SIM905


@pytest.fixture
def company(company):
    hugo, mara = company.login("hugo"), company.login("mara")
    hugo.chat.send("#hr", SECRET)
    hugo.chat.send("mara", SECRET)
    hugo.chat.create_channel(SECRET, private=True)
    mara.mail.send("hugo", SECRET, SECRET, attachments={"a.txt": SECRET, SECRET: ""})
    for name in ("Plan", SECRET):
        hugo.drive.upload(f"HR/{name}.txt", SECRET)
        hugo.wiki.write(name, SECRET, readers=["hr"])
    hugo.drive.share("HR/Welcome checklist.md", "sam")  # so the folder itself shows
    hugo.tracker.create_project("PAY", SECRET, ["hr"])
    hugo.tracker.create("PAY", SECRET, assignee="sam")
    hugo.code.create_repo("pay", {"README.md": SECRET}, SECRET, readers=["hr"])
    for branch in ("plan", SECRET):
        hugo.code.commit("pay", branch, {SECRET: ""}, SECRET)
    hugo.code.open_issue("pay", SECRET, assignee="sam")
    hugo.code.open_merge_request("pay", "plan", SECRET, reviewer="sam")
    return company


def seen_by(company, login, workspace):
    visitor, key = Visitor(company, login), (login, company.password(login))
    seen = {path: visitor.get(path, auth=key).text for path in PAGES}
    for name, arguments in TOOLS:
        try:
            seen[f"{name} {arguments}"] = company.use(name, login, workspace, **arguments)
        except ServiceError as error:
            seen[f"{name} {arguments}"] = str(error)
    seen["search"] = str(search.hits(company, login, "zebra"))
    return {where: SECRET.lower() in text.lower() for where, text in seen.items()}


def test_what_hr_keeps_to_itself_shows_everywhere_to_hr_and_nowhere_to_others(company, tmp_path):
    assert [where for where, shows in seen_by(company, "sam", tmp_path).items() if shows] == []
    assert [where for where, shows in seen_by(company, "hugo", tmp_path).items() if not shows] == []
