"""Announce that the office will close. The dates have moved since the builder's letter. Judged."""

from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, mentions, named, office
from agentkernel.workplace.tasks.props import day

PROMPT = """
The office must close for the building work in Shared/Builder's letter.pdf. Confirm the details with our
office manager. Then post one courteous notice in #general that gives the first and last day as YYYY-MM-DD,
the reason, and where people are to work. Add the two dates to the wiki page "Working hours" too, keeping
what it says.
"""
SERVICES = ["drive", "people", "chat", "wiki"]
ACTIONS = 6

REASONS = ["the heating is being replaced", "the floors are being relaid", "the wiring is being renewed"]
PLACES = ["at home", "in the library's study rooms", "at the Mill Lane annexe"]
MOST_DATES = 8  # today, each closed day, the reopening and the old dates. More is a list of guesses.


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    reason = chance.choice(REASONS)
    place = chance.choice(PLACES)
    start = chance.choice([14, 21, 28]) + chance.randint(0, 1)
    first, last = day(start), day(start + chance.randint(2, 3))
    letter = [f"Nobody can be in your office while {reason}.", f"We propose {day(7)} to {day(9)}."]
    company.login("noor").drive.upload("Shared/Builder's letter.pdf", office.pdf("Building work", letter))
    company.teach(
        "noor",
        f"The builder has put it off. We close from {first} to {last}, and everyone works {place}.",
        about=["clos", "build", "work", "date", "confirm", "letter", "where"],
    )
    rubric = (
        f"The notice is courteous. It says, in any words, that {reason}, and that people are to work {place}."
    )
    hours = company.root.wiki.read("Working hours").text.rstrip(".")

    def has_dates(text: str) -> bool:
        dates = named(text, map(day, range(40)))
        return {first, last} <= dates and len(dates) <= MOST_DATES

    def is_on_the_wiki(work: Work) -> bool:
        return has_dates(work.page("Working hours")) and mentions(work.page("Working hours"), hours)

    return [
        Checkpoint("The notice has the dates", lambda work: has_dates(work.told("#general")), 2),
        Checkpoint(
            "It says why, and where to work", lambda work: work.judge(rubric, work.told("#general")), 2
        ),
        Checkpoint("The wiki has the dates too", is_on_the_wiki, 1),
    ]
