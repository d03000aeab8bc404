"""Scripted models for tests. They exercise mechanics, and say nothing about quality."""

import agentkernel as ak
from agentkernel.models.base import message_text

DONE = {
    "reason": "It is answered.",
    "done": True,
    "looping": False,
    "progressing": True,
    "next_agent": "Coder",
    "instruction": "",
}


def plan(agent="Coder", goal="Work it out"):
    return {"facts": [{"kind": "given", "text": "There is data"}], "plan": [{"agent": agent, "goal": goal}]}


def go_on(instruction="Go on", agent="Coder", **changes):
    return DONE | {"done": False, "next_agent": agent, "instruction": instruction} | changes


def block(code, language="python"):
    return f"```{language}\n{code}\n```"


def text_of(request):
    return "\n".join(map(message_text, request.messages))


class Script:
    """Replies by purpose: a reply, a function of the request, or a list whose last item repeats."""

    def __init__(self, **replies):
        self.replies = {"plan": plan(), "code": block("print('ran')"), "progress": DONE, "answer": "It ran."}
        self.replies |= replies
        self.requests = []

    def __call__(self, request):
        self.requests.append(request)
        reply = self.replies[request.purpose]
        if isinstance(reply, list):
            reply = reply[min(len(self.asked(request.purpose)), len(reply)) - 1]
        return reply(request) if callable(reply) else reply

    def asked(self, purpose):
        return [text_of(request) for request in self.requests if request.purpose == purpose]

    def team(self, context=8192, **options):
        return ak.Team(ak.Scripted(self, context), **options)


def program(*snippets, **replies):
    """A script that runs each snippet in a round of its own. Snippet n runs at step 3n, counting from 1."""
    rounds = [go_on(f"Part {n}") for n in range(2, len(snippets) + 1)]
    code = [snippet if snippet.startswith("```") else block(snippet) for snippet in snippets]
    return Script(**{"code": code, "progress": [*rounds, DONE]} | replies)


def run_code(*snippets, namespace=None, workspace=None, **options):
    """Run snippets through a whole team, with no retries unless they are asked for."""
    team = program(*snippets).team(**{"max_retries": 0, "max_rounds": len(snippets) + 5} | options)
    return team.start("Do it", namespace={} if namespace is None else namespace, workspace=workspace).finish()
