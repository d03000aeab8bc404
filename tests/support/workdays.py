"""Scripted employees and workers for tests. They exercise mechanics, and say nothing about quality."""

import re

import agentkernel as ak
from agentkernel.models.base import message_text
from tests.support.scripts import DONE, Script, block, plan, text_of

_FIRST_LISTED = re.compile(r"^([\w.-]+): .*\(priority", re.MULTILINE)


def last(request):
    return message_text(request.messages[-1])


def task_of(request):
    """The first line of what a worker was last asked."""
    return re.findall(r"^Task: (.*)", text_of(request), re.MULTILINE)[0]


def listed(request):
    return _FIRST_LISTED.findall(last(request))


class Office(Script):
    """Plans in the order shown. A task's first line is the code that its worker runs, after "Run: "."""

    def __init__(self, **replies):
        own = {
            "objectives": {"objectives": ["Keep the books straight."]},
            "agenda": lambda request: {"tasks": listed(request), "focus": ""},
            "choose": lambda request: {"task": listed(request)[0]},
            "outline": {"steps": ["Think first."]},
            "track": {"note": "Noted."},
            "reflect": {"lessons": ["Start earlier."]},
            "reply": {"later": True, "answer": ""},
            "summary": "Routine work.",
            "code": self._code,
        }
        super().__init__(**own | replies)

    @staticmethod
    def _code(request):
        task = task_of(request)
        return block(task.removeprefix("Run: ")) if task.startswith("Run: ") else "No code is needed."

    def workday(self, tasks, employees=("ada",), company=None, context=8192, team=None, **options):
        model = ak.Scripted(self, context)
        worker = ak.Team(model, ["Coder", "ComputerTerminal"], **{"max_rounds": 4} | (team or {}))
        staff = [ak.Employee(each, worker=worker) if isinstance(each, str) else each for each in employees]
        return ak.Workday(company, staff, tasks, model=model, **options)

    def run(self, tasks, *arguments, **options):
        return self.workday(tasks, *arguments, **options).start().finish()


def writers(**replies):
    """Workers whose task, "Ask NAME: words" or "Tell NAME: words", is to send that message."""

    def tool(request):
        verb, to, text = re.match(r"(\w+) (\w+): (.*)", task_of(request)).groups()
        return {"action": "message", "to": to, "text": text, "wait": verb == "Ask"}

    def first_step(request):
        writes = task_of(request).startswith(("Ask ", "Tell ")) and " answered: " not in last(request)
        return plan("Tools" if writes else "Coder")

    return Office(**{"plan": first_step, "tool": tool, "progress": DONE} | replies)


def requests(day, **where):
    """The text of each request whose row in `day.calls` has these values."""
    calls = day.calls
    for column, value in where.items():
        calls = calls[calls[column] == value]
    return ["\n".join(map(message_text, messages)) for messages in calls["messages"]]


def begun(day):
    """The tasks in the order of their attempts."""
    return [step.data["at"]["task"] for step in day if "attempt" in step.data]


def until(day, condition):
    while not condition(day[-1]):
        day.step()
    return day
