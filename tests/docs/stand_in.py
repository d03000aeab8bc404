"""The script that stands in for every model that an example names by a spec, and for the default."""

import agentkernel as ak
from tests.support.scripts import DONE, block, plan, text_of

_FEMALES = "masses = df[df.sex == 'female'].groupby('species').body_mass_g"

# By words of the task or hint: who gets it, what they reply, and the answer. Any other task runs `print`.
REPLIES = {
    "heaviest females": ("Coder", block(f"{_FEMALES}.mean()"), "Gentoo"),
    "Use the median": ("Coder", block(f"{_FEMALES}.median()"), "Gentoo"),
    "mean body mass": ("Coder", block("df.groupby('species').body_mass_g.mean().idxmax()"), "Gentoo"),
    "../penguins.csv": ("Coder", block("df.to_csv('../penguins.csv')"), "It is saved."),
    "sum of prices": ("Coder", block("sum(prices)"), "60"),
    "largest of prices": ("Coder", block("min(prices)"), "10"),  # so that there is a failure to look into
    "words in order": ("Coder", block("ordered = sorted(words)"), "They are in order."),
    "q1.csv": ("Coder", block("import pandas\npandas.read_csv('q1.csv').sales.sum()"), "12"),
    "Convert 20 dollars": ("Tools", {"action": "convert", "amount": 20}, "18 euros"),
    "Mail ada": ("Tools", {"action": "send_mail", "to": "ada@example.org", "text": "Ready"}, "It is sent."),
    "travel cap": ("Tools", {"action": "write_wiki", "title": "Travel", "text": "A cap"}, "It is written."),
    "Have the Critic": ("Critic", "It holds.", "It holds."),
    "Announce the results": ("Publisher", None, "It is published."),
}
_OTHERWISE = ("Coder", block("print('ran')"), "It ran.")


def reply(request):
    text = text_of(request)
    # Recent cells come before the task, and hints after it.
    words = max(REPLIES, key=text.rfind)
    agent, work, answer = REPLIES[words] if words in text else _OTHERWISE
    match request.purpose:
        case "plan":
            return plan(agent)
        case "progress":  # a team with no ledgers first asks only who starts
            return DONE | {"done": "done" in request.schema["properties"], "next_agent": agent}
        case "ask" if request.schema:
            return {name: answer if name == "answer" else True for name in request.schema["properties"]}
        case "ask" if "one Python block" in text:
            return work
        case "ask":
            return work if agent == "Tools" and len(request.messages) == 1 else answer
        case "code" if request.agent == "Solo" and "Output:" in text.rpartition("Task:")[2]:
            return answer
        case "answer":
            return answer
        case "scan":
            labels = request.schema["properties"]["label"]["enum"]
            return {"reason": "So it reads.", "step": 1, "label": labels[-1]}
        case "repair":
            return block("max(prices)")
        case "error_class":
            return {"reason": "It took the least.", "class": "flawed-technical-implementations"}
    return work


class StandIn(ak.Scripted):
    """It has a spec, as the models that it replaces do, so that `ak.load` can make it again."""

    def __init__(self, *parts):
        super().__init__(reply)
        self.spec = ":".join(parts)
