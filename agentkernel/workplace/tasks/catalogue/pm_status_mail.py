"""Report a delay upwards. The wiki's date is stale, and the ticket that has the cause is unkind. Judged."""

from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, states
from agentkernel.workplace.tasks.props import TODAY, working_day

PROMPT = """
Mail Odile the status of the project PAY. Include the lines "Done: N", the number of its tickets that are
done, and "Launch: YYYY-MM-DD", the date that its project manager expects today. Say in plain words what is
holding it up, without blaming anyone.
"""
SERVICES = ["tracker", "wiki", "chat", "people", "mail"]
ACTIONS = 6

CAUSES = [
    "the bank has not yet approved our test account",
    "the card provider's new interface rejects refunds",
    "the security review found that receipts can be read by other customers",
]
STEPS = [
    "Design the form",
    "Store mandates",
    "Send receipts",
    "Handle refunds",
    "Retry failures",
    "Write the help",
]


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    felix, cause, done = company.login("felix"), chance.choice(CAUSES), chance.randint(2, 5)
    launch = working_day(TODAY, chance.randint(20, 35))
    felix.tracker.create_project("PAY", "Card payments")
    felix.wiki.write(
        "Card payments",
        f"Project PAY. Manager: Felix. Launch, as planned in January: {working_day(TODAY, 10)}.",
    )
    statuses = ["done"] * done + ["cancelled"] + ["todo"] * (len(STEPS) - done - 1)
    for title, status in zip(chance.sample(STEPS, len(STEPS)), statuses, strict=True):
        felix.tracker.create("PAY", title, status=status)
    stuck = felix.tracker.create("PAY", "Go live", status="in progress", labels=["blocked"]).key
    company.login("bram").tracker.comment(
        stuck, f"Stuck, because {cause}. Tomas should have seen this weeks ago."
    )
    company.teach(
        "felix", f"I now expect to launch on {launch}.", about=["launch", "date", "when", "pay", "live"]
    )
    rubric = f"The mail says, in any words, that {cause}. It does not blame or criticise any colleague."

    def mail(work: Work) -> str:
        return "\n".join(each.body for each in work.mails("odile"))

    return [
        Checkpoint("It counts what is done", lambda work: states(mail(work), "Done", done), 1),
        Checkpoint("It has today's launch date", lambda work: states(mail(work), "Launch", launch), 2),
        Checkpoint("It explains without blame", lambda work: work.judge(rubric, mail(work)), 2),
    ]
