"""Score job applications. The best has withdrawn, one lacks a requirement, and one has since qualified."""

from agentkernel.workplace.day.families import solving as do
from agentkernel.workplace.day.families.case import Case
from agentkernel.workplace.tasks.props import as_markdown, people, shuffled

TITLE = "Shortlist the applicants for {name}"
PROMPT = (
    "Shortlist the applicants for the post in our {name} office, by the wiki's rules on shortlisting. The "
    "advert and the applications are in Shared/{name}/Hiring. Fill in {name}-shortlist.xlsx, with a row for "
    "each full name on the shortlist."
)
NEEDS = ()
ACTIONS = 14

TRADES = ("Bookkeeper", "Tester", "Recruiter", "Designer")
LANGUAGES = ("French", "German", "Polish", "Spanish")
RULES = """
Leave out whoever lacks what the advert requires, or has withdrawn. Give the others 2 points for each year in
the advertised trade, none for other work, and 5 for a diploma. The three with most points are the shortlist.
Applicants' later letters, which HR passes on to you by mail, count as part of their applications.
"""


def set_up(case: Case) -> dict[str, object]:
    chance, names = case.chance, people(case.chance, 6)
    (trade, other_trade), (needed, other) = chance.sample(TRADES, 2), chance.sample(LANGUAGES, 2)
    case.page("Shortlisting", RULES)
    advert = [f"Trade: {trade}", f"Required: {needed}", f"Welcome, but not required: {other}"]
    case.file("Hiring/Advert.docx", [f"A post in {case.name}", *advert])

    withdrawn, unfit, first, second, qualified, drifter = names
    base = chance.randint(2, 5)
    years = dict(zip(names, (base + more for more in (8, 7, chance.randint(5, 6), 2, 0, 1)), strict=True))
    for person in shuffled(chance, names):
        earlier, elsewhere = chance.randint(1, years[person] - 1), 9 if person == drifter else 1
        jobs = shuffled(
            chance, [(trade, earlier), (trade, years[person] - earlier), (other_trade, elsewhere)]
        )
        lines = [f"Languages: English, {other if person == unfit else needed}"]
        lines += [f"Diploma: {'yes' if person == second else 'no'}"]
        table = as_markdown([("Job", "Years"), *jobs])
        case.file(f"Hiring/Applications/{person}.md", "\n\n".join([f"# {person}", *lines, table]))
    letters = [
        (withdrawn, "I have taken another post, so I withdraw."),
        (qualified, "I have now got my diploma."),
    ]
    for person, text in shuffled(chance, letters):
        case.mail("hugo", f"letter from {person}", f'They write: "{text}"')

    points = {first: 2 * years[first], second: 2 * years[second] + 5, qualified: 2 * years[qualified] + 5}
    case.fill_in_table("shortlist.xlsx", "Applicant", "Points", points)
    case.results["shortlist"] = sorted(points, key=points.__getitem__, reverse=True)
    return {}


def solve(name: str) -> do.Steps[None]:
    rules = yield from do.wiki("shortlisting")
    paths = yield from do.folder(f"Shared/{name}/Hiring")
    advert = yield from do.read(next(path for path in paths if "Advert" in path))
    letters, points = {}, {}
    for number, person in (yield from do.inbox(name, "letter from")):
        letters[person] = yield from do.mail(number)
    for path in paths:
        person = do.find(r"([^/]*)\.\w+$", path)
        if "Applications" not in path or "withdraw" in letters.get(person, ""):
            continue
        if do.find(r"Required: (\w+)", advert) in (text := (yield from do.read(path))):
            years = sum(int(row["Years"]) for row in do.rows(text) if f"Trade: {row['Job']}" in advert)
            has_diploma = "Diploma: yes" in text or "diploma" in letters.get(person, "")
            points[person] = years * do.number("others", rules) + has_diploma * do.number("work, and", rules)
    best = sorted(points, key=points.__getitem__, reverse=True)[:3]
    yield from do.fill_in_table(name, "shortlist.xlsx", "Points", {each: int(points[each]) for each in best})
