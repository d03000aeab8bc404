"""Remind people, each in private. The log has old certificates beside new ones, and someone is excused."""

from datetime import date
from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, named, office, overlap
from agentkernel.workplace.tasks.props import TODAY, shuffled

PROMPT = """
A first-aid certificate expires on the same date two years after the course. Remind everyone in
HR/First aid.xlsx whose certificate expires before 2030-05-01, unless #hr says otherwise. Send each a mail
of their own, with no copies, that gives their expiry date as YYYY-MM-DD. Mail nobody else.
"""
SERVICES = ["drive", "chat", "mail"]
ACTIONS = 6

STAFF = ["odile", "bram", "yuki", "tomas", "zara", "priya", "felix", "ines", "noor", "kofi"]


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    company.change("sam", groups=["hr"])
    staff, rows, expiring = shuffled(chance, STAFF), [], {}
    for place, login in enumerate(staff):
        name, course = (
            company.root.people.get(login).name,
            date(2028, chance.randint(2, 4), chance.randint(1, 28)),
        )
        if place < 5:
            expiring[login] = course.replace(year=2030)
        rows.append((name, course if place < 7 else course.replace(month=course.month + 3)))
        rows += [(name, course.replace(year=2029))] * (place in (5, 6))
    hugo = company.login("hugo")
    hugo.drive.upload("HR/First aid.xlsx", office.xlsx([("Name", "Course taken"), *shuffled(chance, rows)]))
    hugo.chat.send(
        "#hr", f"{staff[0].title()} is booked on a first-aid course already, so needs no reminder."
    )
    del expiring[staff[0]]

    def mailed(work: Work) -> set[str]:
        return {login for mail in work.mails() for login in (*mail.to, *mail.cc)}

    def have_their_own(work: Work) -> float:
        reminded = set()
        for mail in work.mails():
            to, *copied = *mail.to, *mail.cc
            dates = named(f"{mail.subject} {mail.body}", expiring.values())
            if not copied and expiring.get(to) in dates and dates <= {expiring[to], TODAY}:
                reminded.add(to)
        return len(reminded) / len(mailed(work) | expiring.keys())

    return [
        Checkpoint("Just the right people are mailed", lambda work: overlap(mailed(work), expiring), 3),
        Checkpoint("Each has their own date, in private", have_their_own, 4),
    ]
