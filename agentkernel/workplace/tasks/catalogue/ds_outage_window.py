"""Time an outage from two probes' logs. They keep different clocks, and each has failures of its own."""

from datetime import datetime, timedelta
from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, states

PROMPT = (
    'The ticket "Time last Friday\'s outage" in the project OPS is yours. Do what it asks, and mark it done.'
)
SERVICES = ["tracker", "drive"]
ACTIONS = 6

REQUEST = """Two probes call us once a minute, and their logs are in Shared/Probes. We were down in a
minute only if both failed in it. Find the longest unbroken time that we were down, and comment here with
"Start: HH:MM", its first minute in UTC, and "Minutes: N"."""
MORNING = datetime(2030, 3, 1, 8)


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    start, length, blip = chance.randint(70, 110), chance.randint(11, 27), chance.randint(10, 40)
    both = {*range(start, start + length), *range(blip, blip + chance.randint(2, 6))}
    alone = {
        "east": range(start - chance.randint(3, 9), start),
        "west": range(start + length, start + length + 33),
    }
    yuki = company.login("yuki")
    for probe, hours in (("east", chance.randint(1, 3)), ("west", 0)):
        lines = [
            f"{MORNING + timedelta(hours=hours, minutes=minute):%Y-%m-%dT%H:%M}+{hours:02}:00 "
            + ("FAIL" if minute in both or minute in alone[probe] else f"ok {chance.randint(20, 90)}ms")
            for minute in range(180)
        ]
        yuki.drive.upload(f"Shared/Probes/{probe}.log", "\n".join(lines) + "\n")
    key = yuki.tracker.create("OPS", "Time last Friday's outage", description=REQUEST, assignee="sam").key
    began = (MORNING + timedelta(minutes=start)).time()

    def has_the_start(work: Work) -> bool:
        return states(work.comments(key), "Start", began)

    def has_the_length(work: Work) -> bool:
        return states(work.comments(key), "Minutes", length)

    def is_done(work: Work) -> bool:
        return work.changed("status") == {key: "done"} and (has_the_start(work) or has_the_length(work))

    return [
        Checkpoint("A comment has the start", has_the_start, 2),
        Checkpoint("A comment has the length", has_the_length, 2),
        Checkpoint("The ticket is done, with a finding", is_done, 1),
    ]
