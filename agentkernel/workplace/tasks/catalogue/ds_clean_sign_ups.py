"""Clean a list. Addresses differ in case and spacing, and the file is not in order of time."""

from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, agreement, states
from agentkernel.workplace.tasks.props import as_csv, day, firms, people, shuffled

PROMPT = "Ines has mailed you about the webinar's sign-ups. Do what she asks."
SERVICES = ["mail", "drive"]
ACTIONS = 5

REQUEST = """Please clean Shared/Webinar/sign-ups.csv, and save the result beside it as clean.csv, with the
columns email and session. I need one row for each person, with the session that they chose last. Capitals
and spaces in an address mean nothing. Leave out our own staff (@quillfeather.example). Then tell me
"People: N"."""
SESSIONS = ["morning", "noon", "evening"]


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    guests = [
        f"{name.split()[0]}@{firm}.example".lower()
        for firm in firms(chance, 5)
        for name in people(chance, chance.randint(4, 9))
    ]
    rows, chosen = [], {}
    for address in [*guests, "zara@quillfeather.example", "tomas@quillfeather.example"]:
        times = chance.choice([1, 1, 2, 3])
        for offset, session in zip(
            sorted(chance.sample(range(-25, 0), times)), chance.sample(SESSIONS, times), strict=True
        ):
            rows.append(
                (
                    chance.choice([address, address.title(), f"{address} ", address.upper()]),
                    session,
                    day(offset),
                )
            )
            chosen[address] = session
    wanted, ines = {address: chosen[address] for address in guests}, company.login("ines")
    ines.drive.upload(
        "Shared/Webinar/sign-ups.csv", as_csv([("email", "session", "signed_up"), *shuffled(chance, rows)])
    )
    ines.mail.send("sam", "Webinar sign-ups", REQUEST)

    def is_clean(work: Work) -> float:
        return agreement(work.column("Shared/Webinar/clean.csv", "email", "session"), wanted)

    return [
        Checkpoint("Each guest has one row, their last", is_clean, 4),
        Checkpoint("Ines has the count", lambda work: states(work.told("ines"), "People", len(wanted)), 1),
    ]
