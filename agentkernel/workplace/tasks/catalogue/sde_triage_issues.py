"""Triage fourteen issues. Some are duplicates, and the wiki's list of owners is out of date."""

import re
from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, overlap
from agentkernel.workplace.tasks.props import as_markdown, shuffled

PROMPT = "Triage the issues of the repository `webshop`, as the wiki describes."
SERVICES = ["code", "wiki", "chat"]
ACTIONS = 32

RULES = """An issue with the same error code as an earlier one is a duplicate: close it, with a comment
that names the earlier one as #N. Every other issue stays open, gets the one label of its area, and goes to
that area's owner. Changes of owner are announced in #engineering.

"""
SYMPTOMS = {
    "payments": [
        "My card was charged twice",
        "The refund never came",
        "Paying by card hangs",
        "A refund is short",
    ],
    "search": [
        "A query finds nothing",
        "Results come in no order",
        "Results repeat",
        "A long query is cut off",
    ],
    "accounts": [
        "My password is refused",
        "I cannot log in",
        "No password reset came",
        "I log in as someone else",
    ],
}


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    owners = dict(zip(SYMPTOMS, shuffled(chance, ["yuki", "tomas", "zara"]), strict=True))
    bram, moved = company.login("bram"), chance.choice(list(SYMPTOMS))
    bram.wiki.write("Triage", RULES + as_markdown([("Area", "Owner"), *owners.items()]))
    bram.chat.send("#engineering", f"From today I own {moved}, in place of {owners[moved]}.")
    owners[moved] = "bram"
    bram.code.create_repo("webshop", description="Where customers buy Ledgerlite")
    symptoms = [(area, text) for area, texts in SYMPTOMS.items() for text in texts]
    reports = list(zip(chance.sample(range(1000, 9999), len(symptoms)), symptoms, strict=True))
    first: dict[int, int] = {}
    areas, duplicates = {}, {}
    for code, (area, text) in shuffled(chance, reports + chance.sample(reports, 2)):
        title = f"Customer report {chance.randint(100, 999)}"
        number = (
            company.login("priya").code.open_issue("webshop", title, f"{text}. Error code E{code}.").number
        )
        if first.setdefault(code, number) == number:
            areas[number] = area
        else:
            duplicates[number] = first[code]

    def are_labelled(work: Work) -> float:
        issues = work.after.code.issues("webshop", "open")
        return sum([label.lower() for label in i.labels] == [areas.get(i.number)] for i in issues) / len(
            areas
        )

    def are_assigned(work: Work) -> float:
        issues = work.after.code.issues("webshop", "open")
        return sum(i.number in areas and i.assignee == owners[areas[i.number]] for i in issues) / len(areas)

    def are_closed(work: Work) -> float:
        closed = []
        for issue in work.after.code.issues("webshop", "closed"):
            cited = set(map(int, re.findall(r"#(\d{1,9})", " ".join(c.text for c in issue.comments))))
            closed.append((issue.number, *sorted(cited - {issue.number})))
        return overlap(closed, duplicates.items())

    return [
        Checkpoint("Issues have their area's label", are_labelled, 3),
        Checkpoint("Issues are with today's owners", are_assigned, 3),
        Checkpoint("Duplicates are closed", are_closed, 2),
    ]
