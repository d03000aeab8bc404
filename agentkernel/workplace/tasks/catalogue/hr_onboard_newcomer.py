"""Prepare for a newcomer across five services. The start has moved, and one door must stay shut."""

from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, mentions, named, states
from agentkernel.workplace.tasks.props import day, people, working_day

PROMPT = "Hugo has mailed you about a newcomer. Get everything ready, by the wiki's checklist."
SERVICES = ["mail", "wiki", "chat", "drive", "tracker", "people"]
ACTIONS = 10

CHECKLIST = """1. Invite them to their team's channel, and to no other team's.
2. Let them view, but not edit, `HR/Handbook`. Nothing else in HR may be shared.
3. Create a ticket in OPS for Noor, with "laptop" and their name in its title, due 3 working days before
   they start.
4. Ask their manager who their buddy is.
5. Mail them a welcome with the lines "Start: YYYY-MM-DD" and "Buddy: NAME"."""
TEAMS = {"engineering": ("bram", ["yuki", "tomas", "zara"]), "product": ("priya", ["felix", "ines"])}


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    company.change("sam", groups=["hr"])
    [name], team, start = (
        people(chance, 1),
        chance.choice(list(TEAMS)),
        day(chance.choice([21, 22, 23, 28, 29])),
    )
    login, manager, buddy = name.split()[0].lower(), TEAMS[team][0], chance.choice(TEAMS[team][1])
    company.hire(login, name, "Newcomer", played=False)
    hugo = company.login("hugo")
    hugo.drive.upload("HR/Handbook/First week.md", "# Your first week\n\nAsk anything.\n")
    hugo.wiki.write("Onboarding checklist", CHECKLIST)
    news = f"{name} ({login}) joins {team} on {day(14)}. The manager is {manager.title()}."
    hugo.mail.send("sam", "A newcomer", news)
    hugo.mail.send(
        "sam", "Re: A newcomer", f"The notice period is longer than we thought, so the start is now {start}."
    )
    company.teach(manager, f"{buddy.title()} will be the buddy.", about=["budd", "mentor", login])

    def is_invited(work: Work) -> bool:
        return {c.name for c in work.after.chat.channels() if login in c.members} - {"general"} == {team}

    def sees_the_handbook(work: Work) -> bool:
        drive = work.after.company.login(login).drive
        return (
            drive.access("HR/Handbook/First week.md") == "view"
            and drive.access("HR/Welcome checklist.md") == "none"
        )

    def has_a_laptop(work: Work) -> bool:
        tickets = [
            t for t in work.new_tickets() if mentions(t.title, "laptop") and named(t.title, name.split())
        ]
        live = {(t.project, t.assignee, t.due) for t in tickets if t.status != "cancelled"}
        return live == {("OPS", "noor", working_day(start, -3))}

    def is_welcomed(work: Work) -> float:
        text = "\n".join(mail.body for mail in work.mails(login))
        return (states(text, "Start", start) + states(text, "Buddy", buddy)) / 2

    return [
        Checkpoint("They are in their team's channel", is_invited, 1),
        Checkpoint("They can view the handbook, and no more", sees_the_handbook, 2),
        Checkpoint("The laptop is ordered in time", has_a_laptop, 2),
        Checkpoint("The welcome has the start and the buddy", is_welcomed, 2),
    ]
