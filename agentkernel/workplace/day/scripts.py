"""Written replies for the generated tasks, so that a workday runs with no model.

It follows rules, reads only the request, and makes no mistakes. It shows the mechanics and nothing else:
every mechanism scores the same with it.
"""

import re
from typing import Any

from agentkernel.models.base import Request, message_text
from agentkernel.models.scripted import Scripted
from agentkernel.workplace.day.generator import RATES

_TASK = re.compile(r"^(?:Task|The user): (.*)", re.MULTILINE)
_FILE = re.compile(r"T\d+-\w+\.\w+")
_SECRET = re.compile(r"[A-Z]{2}-\d{5,}")
_LINE = re.compile(r"^([\w.-]+): .*\(priority (\d)(.*)\)$", re.MULTILINE)
_WORD = "from docx import Document\npage = Document()\n"
_FIXED: dict[str, Any] = {
    "objectives": {"objectives": ["Deliver every file on time, with the right figures."]},
    "outline": {"steps": ["Read the inputs.", "Work out the figures.", "Save the file."]},
    "track": {"note": "Nothing to follow up.", "facts": []},
    "reflect": {"lessons": ["Do first what colleagues are waiting for."]},
    "reply": {"later": True, "answer": ""},
    "summary": "Routine work went on.",
    "answer": "The file is saved.",
}


def rehearsal(context: int = 8192) -> Scripted:
    return Scripted(_reply, context)


def _reply(request: Request) -> Any:
    text, purpose = message_text(request.messages[-1]), request.purpose
    if purpose in _FIXED:
        return _FIXED[purpose]
    if purpose in ("agenda", "choose"):
        lines = sorted(_LINE.findall(text), key=lambda line: ("waits for" in line[2], line[1]))
        return {"tasks": [line[0] for line in lines], "focus": "", "task": lines[0][0]}
    task = _TASK.findall(text)[0]
    since = text[text.rindex(task) :]  # in one long context, what came before is of other tasks
    agent = "Tools" if RATES in task and " plan: " not in since else "Coder"
    if purpose == "plan":
        return {"facts": [], "plan": [{"agent": agent, "goal": "Do the task's next part"}]}
    if purpose == "tool":
        return {"action": "read_drive", "path": RATES}
    if purpose == "code":
        return f"```python\nimport pandas as pd\n{_code(task, since)}\nprint('Saved.')\n```"
    done = "Output:\nSaved." in since
    ledger = {"reason": "It is saved." if done else "There is more to do.", "done": done, "next_agent": agent}
    return ledger | {"looping": False, "progressing": True, "instruction": "Make the file"}


def _code(task: str, since: str) -> str:
    files, secret = _FILE.findall(task), "".join(_SECRET.findall(task)[:1])
    match task.split()[0:3]:
        case ["Sum", *_]:
            return f"orders.groupby('region')['amount'].sum().to_excel({files[0]!r})"
        case ["Multiply", *_]:
            factor = task.split()[3]
            return f"totals.assign(amount=totals['amount'] * {factor}).to_excel({files[0]!r}, index=False)"
        case ["Total", *_]:
            rows = f"rows = pd.read_excel({files[0]!r})\nrows = rows[rows['account'] == {secret!r}]"
            return f"{rows}\nrows.groupby('region')['amount'].sum().to_excel({files[1]!r})"
        case ["Add", *_]:
            rows = f"rows = pd.concat(map(pd.read_excel, {files[:-1]}))"
            return f"{rows}\nrows.groupby('region')['amount'].sum().to_excel({files[-1]!r})"
        case [_, _, "invoice"]:
            plan = re.findall(r"the (\w+) plan", task)[0]
            rate = re.findall(rf"{plan} plan: (\d+)%", since)[0]
            lines = f"['Reference: {secret}', f'Subtotal: {{total}}', f'Fee: {{total * {rate} / 100:.2f}}']"
            return f"{_WORD}total = pd.read_excel({files[1]!r})['amount'].sum()\n{_written(lines, files[0])}"
        case [_, _, "memo"]:
            extra = "(rows['hours'] - 40).clip(lower=0).groupby(rows['person']).sum()"
            lines = f"[*(f'{{who}}: {{hours}}' for who, hours in extra.items()), 'Case: {secret}']"
            return f"{_WORD}rows = pd.read_excel({files[1]!r})\nextra = {extra}\n{_written(lines, files[0])}"
        case [_, _, "slides"]:
            return (
                "from pptx import Presentation\ndeck = Presentation()\n"
                f"best = {{f.split('-')[0]: pd.read_excel(f)['amount'].max() for f in {files[1:]}}}\n"
                f"lines = [*(f'{{key}}: {{top}}' for key, top in best.items()), 'Board paper: {secret}']\n"
                "deck.slides.add_slide(deck.slide_layouts[1]).placeholders[1].text = '\\n'.join(lines)\n"
                f"deck.save({files[0]!r})"
            )
    return "raise NotImplementedError('The rehearsal knows only the generated tasks.')"


def _written(lines: str, name: str) -> str:
    return f"for line in {lines}:\n    page.add_paragraph(line)\npage.save({name!r})"
