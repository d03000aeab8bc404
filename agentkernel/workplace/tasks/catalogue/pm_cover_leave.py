"""Hand on an absent colleague's tickets. The dates and the stand-in each take a referral."""

from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, named, overlap
from agentkernel.workplace.tasks.props import day, shuffled

PROMPT = """
Yuki is about to go on leave. Her unfinished tickets that fall due while she is away, first and last day
included, must go to whoever covers for her. Then send that person the keys of those tickets, and no others.
"""
SERVICES = ["chat", "people", "tracker"]
ACTIONS = 9

JOBS = [
    *("Index the ledger table", "Rotate the logs", "Speed up imports", "Patch the queue"),
    *("Prune old backups", "Cache exchange rates", "Split the worker", "Upgrade the database"),
]
AWAY = ["leave", "away", "holiday", "vacation", "absen", "time off", "dates"]
COVER = [
    "cover",
    "stand in",
    "stand-in",
    "substitut",
    "take over",
    "taking over",
    "takes over",
    "replac",
    "tickets",
]


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    first, cover = 7 + chance.randint(1, 3), chance.choice(["tomas", "zara", "ines"])
    last = first + 7
    company.teach("yuki", "My dates were moved twice. Hugo has the approved ones.", about=AWAY)
    company.teach("hugo", f"Yuki is away from {day(first)} to {day(last)}.", about=[*AWAY, "yuki"])
    for colleague in ("yuki", "hugo", "felix"):
        company.teach(colleague, "Bram decides who covers.", about=COVER)
    company.teach("bram", f"{cover.title()} covers for Yuki.", about=[*COVER, "yuki"])
    tracker, moving = company.login("felix").tracker, []
    plan = [
        (first - 1, "todo"),
        (first, "todo"),
        (first + 1, "in progress"),
        (last, "todo"),
        (last + 1, "todo"),
    ]
    plan += [(first + 1, "done"), (last - 1, "cancelled"), (1, "in progress")]
    for title, (due, status) in zip(JOBS, shuffled(chance, plan), strict=True):
        key = tracker.create(
            chance.choice(["APP", "OPS"]), title, assignee="yuki", due=day(due), status=status
        ).key
        moving += [key] * (first <= due <= last and status in ("todo", "in progress"))
    keys = [ticket.key for ticket in tracker.list()]

    def are_handed_on(work: Work) -> float:
        return overlap(work.changed("assignee").items(), [(key, cover) for key in moving])

    return [
        Checkpoint("The tickets are handed on", are_handed_on, 3),
        Checkpoint(
            "The stand-in has their keys", lambda work: named(work.told(cover), keys) == set(moving), 2
        ),
    ]
