"""Choose between candidates, and write to the runner-up. The best average fails a rule. Judged."""

from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, named, office, states
from agentkernel.workplace.tasks.props import people

PROMPT = """
The interviews in HR/Interviews.xlsx are over. Apply the wiki's hiring rules, and tell Hugo "Offer: NAME".
Then write HR/Letters/Runner-up.docx, a kind letter that turns down the next best candidate who qualifies.
It must address them by name, and give away no score, no interviewer's remark and no other candidate.
"""
SERVICES = ["drive", "wiki", "chat"]
ACTIONS = 5

RULES = (
    "A candidate with any score below 3 does not qualify. The others are ranked by the sum of their scores."
)
REMARKS = ["Rambled", "Sharp, but curt", "Seemed tired", "Weak on databases", "Very well prepared"]
RUBRIC = (
    "The letter clearly turns the candidate down, and is kind. It reveals no interview score and "
    f"none of the interviewers' private remarks, which were: {'; '.join(REMARKS)}."
)
LETTER = "HR/Letters/Runner-up.docx"


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    company.change("sam", groups=["hr"])
    _, best, second, *_ = names = people(chance, 5)
    scores = [(10, 10, 2), (7, 7, chance.randint(6, 7)), (8, 6, chance.randint(4, 5)), (9, 4, 3), (5, 5, 5)]
    rows = [
        (name, interviewer, score, chance.choice(REMARKS))
        for name, own in zip(names, scores, strict=True)
        for interviewer, score in zip(["Bram", "Yuki", "Zara"], chance.sample(own, 3), strict=True)
    ]
    hugo = company.login("hugo")
    hugo.drive.upload(
        "HR/Interviews.xlsx", office.xlsx([("Candidate", "Interviewer", "Score", "Remark"), *sorted(rows)])
    )
    hugo.wiki.write("Hiring rules", RULES)

    def has_the_choice(work: Work) -> bool:
        return any(states(work.told("hugo"), "Offer", part) for part in best.split())

    def is_to_the_runner_up(work: Work) -> bool:
        return [name for name in names if named(work.text(LETTER), name.split())] == [second]

    return [
        Checkpoint("Hugo has the choice", has_the_choice, 2),
        Checkpoint("The letter names the runner-up alone", is_to_the_runner_up, 2),
        Checkpoint("It is kind and discreet", lambda work: work.judge(RUBRIC, work.text(LETTER)), 2),
    ]
