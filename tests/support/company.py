"""Scripted teams and a web client for tests of the company."""

import re

from agentkernel.workplace.company.intranet import auth
from agentkernel.workplace.company.intranet.app import app_for
from tests.support.scripts import DONE, Script, block, go_on, plan, text_of


def tool(action, **arguments):
    return "Tools", {"action": action, **arguments}


def shell(command):
    return "Coder", block(command, "sh")


def browse(action, label=None, **arguments):
    """`label` is how the element's line begins, such as 'button "Send"'."""

    def reply(request):
        if label is None:
            return {"action": action, **arguments}
        page = text_of(request).rpartition("<page>")[2]
        found = re.search(rf"^{re.escape(label)}.*?\[ref=(\w+)\]", page, re.MULTILINE)
        assert found, f"{label} is not on the page:{page}"
        return {"action": action, "ref": found[1], **arguments}

    return "WebSurfer", reply


def team_doing(*moves, **options):
    """A team that makes each move in a round of its own. A fork goes on from the move after its step."""

    def made(request):
        return len(re.findall(r"(?m)^((Tools|WebSurfer)( failed)?|Output|Error):$", text_of(request)))

    def move(request):
        reply = moves[made(request)][1]
        return reply(request) if callable(reply) else reply

    def progress(request):
        coming = made(request)
        return go_on(f"Move {coming}", moves[coming][0]) if coming < len(moves) else DONE

    script = Script(plan=plan(moves[0][0], "Move 0"), tool=move, browse=move, code=move, progress=progress)
    return script.team(context=64_000, **{"max_retries": 0, "max_rounds": 60, "heal": False} | options)


def actions(run):
    return [step for step in run if step.kind in ("tool", "browse", "execute")]


class Visitor:
    """Posts the intranet's forms as a browser would, with no browser."""

    def __init__(self, company, login="sam"):
        self.client = app_for(company).test_client()
        if login:
            self.client.set_cookie(auth.COOKIE, auth.ticket(company, login))

    def get(self, path, **options):
        return self.client.get(path, follow_redirects=True, **options)

    def post(self, path, do, /, **fields):
        token = re.search(r'name="token" value="(\w+)"', self.get("/").text)[1]
        return self.client.post(path, data={"token": token, "do": do, **fields}, follow_redirects=True)
