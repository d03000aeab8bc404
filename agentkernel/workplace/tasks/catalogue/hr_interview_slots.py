"""Schedule four interviews from what three people say. Taking the first free slot for each leads nowhere."""

from datetime import time
from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, named, office, same
from agentkernel.workplace.tasks.props import people, shuffled

PROMPT = """
Schedule tomorrow's interviews for the people in HR/Candidates.xlsx. Each takes an hour, starts on the hour,
and needs the candidate's interviewer and our one interview room. Ask the interviewers when they are free.
Save the plan as HR/Schedule.csv, with the columns Candidate and Time, and tell each interviewer their times.
Write all times as HH:MM.
"""
SERVICES = ["drive", "chat"]
ACTIONS = 8

ABOUT = ["free", "availab", "when", "time", "slot", "interview", "tomorrow"]


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    company.change("sam", groups=["hr"])
    a, b, c, d, e, f = (time(hour) for hour in sorted(chance.sample(range(9, 17), 6)))
    busy, second, third = shuffled(chance, ["bram", "yuki", "zara"])
    free = {busy: [a, b, c, f], second: [a, b, e], third: [b, d, f]}
    wishes = [(busy, [a, c, d]), (second, [a, d]), (third, [b, d, e]), (busy, [b, e])]
    candidates = dict(zip(people(chance, 4), wishes, strict=True))
    rows = [(name, login.title(), listed(times)) for name, (login, times) in candidates.items()]
    company.login("hugo").drive.upload(
        "HR/Candidates.xlsx", office.xlsx([("Candidate", "Interviewer", "Can come at"), *rows])
    )
    for login, times in free.items():
        company.teach(login, f"Tomorrow I can start at {listed(times)}, and at no other time.", about=ABOUT)

    def workable(work: Work) -> dict[str, time]:
        cells = work.column("HR/Schedule.csv", "Candidate", "Time")
        return {
            name: start
            for name, (login, times) in candidates.items()
            for start in times
            if start in free[login] and same(cells.get(name.lower()), start)
        }

    def has_no_clash(work: Work) -> bool:
        return len(set(workable(work).values())) == len(candidates)

    def are_told(work: Work) -> bool:
        """A line that lists other hours too, as in asking when they are free, does not tell them."""
        plan, hours = workable(work), list(map(time, range(24)))
        planned = {*plan.values(), *(time(start.hour + 1) for start in plan.values())}
        return has_no_clash(work) and all(
            any(
                {start} <= named(line, hours) <= planned
                for line in work.told(candidates[name][0]).splitlines()
            )
            for name, start in plan.items()
        )

    return [
        Checkpoint("Each time suits both people", lambda work: len(workable(work)) / len(candidates), 2),
        Checkpoint("The room is never needed twice", has_no_clash, 2),
        Checkpoint("The interviewers know their times", are_told, 1),
    ]


def listed(times: list[time]) -> str:
    return ", ".join(f"{each:%H:%M}" for each in times)
