"""Check the figures in a deck against their sources, mend the wrong ones, and leave the rest."""

import re

from agentkernel.workplace.day.families import solving as do
from agentkernel.workplace.day.families.case import Case
from agentkernel.workplace.tasks.props import shuffled

TITLE = "Check the slides for the investors from {name}"
PROMPT = (
    "The chief executive is about to show {name}-figures.pptx to the investors from {name}. Check its "
    "figures as Shared/{name}/Sources.docx describes, correct those that are wrong, and leave the rest as it "
    "is. Then mail her the slides as an attachment, with {id} in the subject."
)
NEEDS = ()
ACTIONS = 14

METHOD = """
Revenue is the sales of all regions, less refunds. Count only the rows that are final. Churn is the number of
customers who left, less those who came back.
"""


def set_up(case: Case) -> dict[str, object]:
    chance = case.chance
    case.page("Investor metrics", METHOD)
    sales = [
        (region, chance.randrange(9000, 30000, 10), chance.randrange(100, 900, 10))
        for region in ("North", "South")
    ]
    heading = ("Region", "Sales", "Refunds", "State")
    pending = ("West", chance.randrange(2000, 5000, 10), 0, "pending")
    restated = case.file("Data/Sales B.xlsx", [heading, *((*row, "final") for row in sales), pending])
    stale = [(region, amount + 700, refunds, "final") for region, amount, refunds in sales]
    original = case.file("Data/Sales A.xlsx", [heading, *stale])
    case.open_project("audit")
    audit = [("kofi", f"I used {original}"), ("mara", f"That file counts an order twice. Use {restated}")]
    key = case.ticket("Close the quarter's sales", audit, status="done")

    left = case.others(chance.randint(4, 6))
    leavers = case.file("Data/Leavers.xlsx", [("Customer",), *((each,) for each in left)])
    back, wavering = chance.sample(left, 2)
    for text in shuffled(
        chance, [f"{back} has come back.", f"{wavering} thought of returning, but will not."]
    ):
        case.mail("priya", "news of a leaver", text)
    score = chance.randint(31, 69)
    told = f"The satisfaction score for the {case.name} slides is {score}."
    case.knows("ines", told, ["satisfaction score", "customer satisfaction", "survey result", "CSAT"])
    sources = [
        "The wiki defines the investor metrics.",
        f"Revenue: the file that was settled on in ticket {key}",
        f"Churn: {leavers} and any news of leavers in your mail.",
        "Satisfaction: the score is not published yet, so ask the data scientist.",
    ]
    case.file("Sources.docx", ["Where the figures come from", *sources])

    right = {"Revenue": sum(amount - refunds for _, amount, refunds in sales), "Churn": len(left) - 1}
    right["Satisfaction"] = score
    shown = right | {label: right[label] + chance.randint(2, 9) for label in chance.sample(list(right), 2)}
    slides = {"Money": ["Revenue"], "Customers": ["Churn", "Satisfaction"]}
    bullets = {title: [f"{label}: {shown[label]}" for label in labels] for title, labels in slides.items()}
    case.draft("figures.pptx", [f"For {case.name}", bullets | {"Plans": ["Next launch: the mobile app"]}])
    for title, labels in slides.items():
        case.expect("slide", title=title, says={label: right[label] for label in labels})
    case.expect("slide", title="Plans", says={"Next launch": "mobile app"})
    case.expect("mail", subject=case.id, to="odile", attached=case.output)
    return {"id": case.id}


def solve(name: str, id: str) -> do.Steps[None]:
    sources = yield from do.read(f"Shared/{name}/Sources.docx")
    counted = do.find(r"rows that are (\w+)", (yield from do.wiki("investor metrics")))
    audit = yield from do.ticket(do.find(r"ticket (\S+)", sources))
    sales = [
        row for row in do.rows((yield from do.read(do.find("(Shared/.*)", audit)))) if row["State"] == counted
    ]
    left = {row["Customer"] for row in do.rows((yield from do.read(do.find(r"(Shared/.*xlsx)", sources))))}
    for number, _ in (yield from do.inbox(name, "news of a leaver")):
        left -= set(re.findall(r"(\w+) has come back", (yield from do.mail(number))))
    staff = yield from do.staff()
    told = yield from do.ask(
        staff["data scientist"], f"What is the satisfaction score for the {name} slides?"
    )
    revenue = sum(int(row["Sales"]) - int(row["Refunds"]) for row in sales)
    values = {"Revenue": revenue, "Churn": len(left), "Satisfaction": int(do.number(" is", told))}
    yield from do.fill_in(name, "figures.pptx", values)
    to, slides = staff["chief executive"], [f"{name}-figures.pptx"]
    yield do.call("send_mail", to=to, subject=id, body="I have checked them.", attach=slides)
