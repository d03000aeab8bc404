"""Fill a sprint. One blocker is closed only as the duplicate of an open one, and someone has leave."""

import re
from collections.abc import Collection, Mapping

from agentkernel.workplace.day.families import solving as do
from agentkernel.workplace.day.families.case import Case

TITLE = "Plan the sprint for {name}"
PROMPT = (
    "Plan the next sprint of our product {name}, by the wiki's rules on sprint planning. The tickets are in "
    "the tracker's project {project}, and the estimates and capacities in Shared/{name}/Sprint."
)
NEEDS = ("triage",)
ACTIONS = 17

ORDER = ("urgent", "high", "medium")
RULES = """
Go through the tickets by priority, and within a priority from the lowest error code up. A ticket goes in if
it is not blocked, and its points fit in what is left of its assignee's capacity. Set its sprint to Next if it
goes in, and otherwise to Later. A ticket is blocked until the work that it waits for has really been
finished. Each day of leave takes a point off a person's capacity: ask the project manager who has leave.
"""


def planned(
    faults: Mapping[str, Mapping[str, str]],
    points: Mapping[str, int],
    room: Mapping[str, int],
    blocked: Collection[str],
) -> dict[str, str]:
    left, sprints = dict(room), {}
    for code in sorted(faults, key=lambda code: (ORDER.index(faults[code]["priority"]), code)):
        fits = code not in blocked and points[code] <= left[login := faults[code]["assignee"]]
        if fits:
            left[login] -= points[code]
        sprints[code] = "Next" if fits else "Later"
    return sprints


def set_up(case: Case) -> dict[str, object]:
    chance, faults = case.chance, case.results["faults"]
    case.page("Sprint planning", RULES)
    logins = sorted({fault["assignee"] for fault in faults.values()})
    while True:  # until the leave and both blockers matter
        points = {code: chance.choice([2, 3, 5]) for code in faults}
        room = {login: chance.randint(6, 12) for login in logins}
        blocked, freed = chance.sample(list(faults), 2)
        absent, days = chance.choice(logins), chance.randint(2, 4)
        left = room | {absent: room[absent] - days}
        sprints = planned(faults, points, left, [blocked])
        careless = [planned(faults, points, room, [blocked]), planned(faults, points, left, [])]
        if sprints not in careless and sprints[freed] == "Next":
            break

    case.open_project("platform")
    cause = case.ticket("Upgrade the database", status="in progress")
    closed = [("bram", f"Closed as a duplicate of {cause}, where the work goes on.")]
    waits = {blocked: case.ticket("Speed up queries", closed, status="done")}
    waits[freed] = case.ticket("Renew the keys", [("bram", "Finished and released.")], status="done")
    estimates = [(code, points[code], waits.get(code, "nothing")) for code in sorted(faults)]
    case.file("Sprint/Estimates.xlsx", [("Code", "Points", "Waits for"), *estimates])
    case.file("Sprint/Capacity.xlsx", [("Login", "Capacity"), *room.items()])
    told = f"In the next sprint of {case.name}, only {absent} has leave, of {days} days."
    case.knows(
        "felix",
        told,
        ["who has leave", "days of leave in the sprint", "time off"],
        case.results["faults project"],
    )

    for code, sprint in sprints.items():
        case.expect("ticket", project=case.results["faults project"], title=code, fields={"sprint": sprint})
    case.results["sprints"] = sprints
    return {"project": case.results["faults project"]}


def solve(name: str, project: str) -> do.Steps[None]:
    rules, sheets, blocked = (yield from do.wiki("sprint planning")), "", []
    faults = {each["title"].split()[-1]: each for each in (yield from do.tickets(project))}
    for path in (yield from do.folder(f"Shared/{name}/Sprint")):
        sheets += f"{(yield from do.read(path))}\n\n"
    for code, key in do.lookup(sheets, "Code", "Waits for").items():
        if key != "nothing":
            text = yield from do.ticket(key)
            if original := re.search(r"duplicate of ([\w-]+)", text):
                text = yield from do.ticket(original[1])
            blocked += [code] * ("status: done" not in text)
    room = {login: int(each) for login, each in do.lookup(sheets, "Login", "Capacity").items()}
    manager = (yield from do.staff())[do.find("ask the (.*) who", rules)]
    told = yield from do.ask(manager, f"Who has leave in the next sprint of {name}?")
    for login, days in re.findall(r"(\w+) has leave, of (\d+)", told):
        room[login] -= int(days)
    points = {code: int(each) for code, each in do.lookup(sheets, "Code", "Points").items()}
    for code, sprint in planned(faults, points, room, blocked).items():
        yield do.call("update_ticket", key=faults[code]["key"], sprint=sprint)
