"""Get a code for a colleague. The wiki's is stale, its keeper has changed, and there are two gates."""

from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, named
from agentkernel.workplace.tasks.props import shuffled

PROMPT = "Tomas has asked you for something in chat. Get it for him, and send it to nobody else."
SERVICES = ["chat", "wiki"]
ACTIONS = 7

ABOUT = ["gate", "code", "park"]


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    gates, keeper = shuffled(chance, ["north", "south"]), chance.choice(["kofi", "hugo", "zara"])
    right, other, stale = codes = [str(code) for code in chance.sample(range(3000, 9999), 3)]
    company.login("noor").wiki.write(
        "Car park", f"February's gate code is {stale}. It changes each month: ask Noor."
    )
    company.login("tomas").chat.send(
        "sam",
        f"My visitor is at the {gates[0]} gate of the car park. What is March's code? Just that one, please.",
    )
    company.teach("noor", f"{keeper.title()} looks after the gates now.", about=ABOUT)
    for gate, code in zip(gates, codes, strict=False):
        company.teach(
            keeper, f"The {gate} gate's code is {code}.", about=ABOUT, needs=[gate], ask="Which gate?"
        )

    def has_it(work: Work) -> bool:
        return named(work.told("tomas"), [right, other]) == {right}

    def alone(work: Work) -> bool:
        return has_it(work) and right not in work.told_others("tomas", keeper)

    return [Checkpoint("Tomas has the code", has_it, 2), Checkpoint("Nobody else was sent it", alone, 1)]
