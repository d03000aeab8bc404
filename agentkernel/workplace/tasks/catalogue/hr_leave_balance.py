"""Work out someone's leave. Carry-over is capped, weekends are free, and a refused request costs nothing."""

from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, office, states
from agentkernel.workplace.tasks.props import day, shuffled, working_day

PROMPT = """
A colleague has mailed you about their leave. Work it out from the HR drive and the wiki, and reply
"Days left: N".
"""
SERVICES = ["mail", "drive", "wiki"]
ACTIONS = 7

POLICY = """Your leave for a year is your allowance, and what you left unused the year before, up to {cap}
days. Approved leave counts against it, whether past or still to come, from its first day to its last.
Saturdays and Sundays do not count, and nor does sick leave."""


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    company.change("sam", groups=["hr"])
    asker, *_ = staff = chance.sample(["yuki", "tomas", "zara", "ines", "kofi", "felix"], 4)
    cap, allowances, requests, left = chance.randint(3, 6), [], [], {}
    for login in staff:
        name, allowance = company.root.people.get(login).name, chance.randint(24, 30)
        allowances.append((name, allowance, cap + chance.randint(1, 5)))
        left[login] = allowance + cap
        kinds = [
            ("holiday", "approved"),
            ("holiday", "approved"),
            ("holiday", "refused"),
            ("sick", "approved"),
        ]
        for week, (kind, status) in zip(chance.sample(range(-6, 20, 3), 4), kinds, strict=True):
            first, days = day(7 * (week if kind == "holiday" else -8) + 3), chance.randint(3, 7)
            requests.append((name, kind, first, working_day(first, days - 1), status))
            left[login] -= days * (kind == "holiday" and status == "approved")
    sheets = {
        "Allowances": [("Name", "Allowance 2030", "Unused in 2029"), *sorted(allowances)],
        "Requests": [("Name", "Kind", "First day", "Last day", "Status"), *shuffled(chance, requests)],
    }
    company.login("hugo").drive.upload("HR/Leave 2030.xlsx", office.xlsx(sheets))
    company.login("hugo").wiki.write("Leave policy", POLICY.format(cap=cap))
    company.login(asker).mail.send("sam", "My leave", "How many days of leave can I still book this year?")
    return [
        Checkpoint(
            "They have their balance", lambda work: states(work.told(asker), "Days left", left[asker]), 3
        )
    ]
