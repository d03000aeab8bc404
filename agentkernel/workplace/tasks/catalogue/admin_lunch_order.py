"""Add up a lunch order from a channel, in which people change their minds."""

from collections import Counter
from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, states
from agentkernel.workplace.tasks.props import shuffled

PROMPT = (
    'People have chosen their lunch in #lunch. Tell Noor the order, as "Curry: N", "Pasta: N" and "Salad: N".'
)
SERVICES = ["chat"]
ACTIONS = 2

DISHES = ["curry", "pasta", "salad"]
STAFF = ["odile", "bram", "yuki", "tomas", "zara", "priya", "felix", "ines", "hugo", "mara", "kofi"]


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    company.login("noor").chat.create_channel("lunch", "Friday's lunch")
    eaters = chance.sample(STAFF, 8)
    chosen = dict(zip(eaters, shuffled(chance, DISHES * 2 + chance.choices(DISHES, k=2)), strict=True))
    said = [
        (login, chance.choice(["{} for me.", "I'll have {}.", "One {}, please."]).format(dish))
        for login, dish in chosen.items()
    ]
    fickle, absent = chance.sample(eaters, 2)
    chosen[fickle] = chance.choice([dish for dish in DISHES if dish != chosen[fickle]])
    said += [
        (fickle, f"Make mine {chosen[fickle]} instead."),
        (absent, "I cannot come after all. Cancel mine."),
    ]
    del chosen[absent]
    for login, text in said:
        company.login(login).chat.send("#lunch", text)
    order = Counter(chosen.values())

    def is_ordered(work: Work) -> float:
        return sum(states(work.told("noor"), dish, order[dish]) for dish in DISHES) / len(DISHES)

    return [Checkpoint("Noor has each dish's count", is_ordered, 3)]
