"""The initial staff, files and messages of Quillfeather Software.

All are fictional; the seed sets the figures.
"""

import random
from datetime import datetime, timedelta

from agentkernel.workplace.company import office
from agentkernel.workplace.company.records import EVERYONE, FIRM, Access
from agentkernel.workplace.company.session import CompanyLike

OPENING = datetime(2030, 3, 4, 9)
NEWCOMER = "sam"

# Name, role, groups, duties and manner. The login is the first name.
_STAFF = [
    ("Odile Thornquist", "Chief executive", "leadership", "strategy, board", "You are brief and decisive."),
    (
        "Bram Okonkwell",
        "Engineering lead",
        "engineering, leadership",
        "code review, release",
        "You are blunt.",
    ),
    ("Yuki Fernhollow", "Backend engineer", "engineering", "database, server", "You are precise and quiet."),
    ("Tomas Wrenfield", "Frontend engineer", "engineering", "website, design", "You are chatty."),
    ("Zara Quillon", "QA engineer", "engineering", "testing, bug report", "You are sceptical and thorough."),
    ("Priya Larkmoor", "Product manager", "product", "roadmap, customer", "You are warm, and in a hurry."),
    ("Felix Dunmarrow", "Project manager", "product", "sprint, deadline", "You are orderly and formal."),
    (
        "Ines Calderwick",
        "Data scientist",
        "data",
        "metrics, survey, forecast",
        "You are curious and careful.",
    ),
    (
        "Noor Ashgrove",
        "Office manager",
        "admin",
        "rooms, supplies, travel",
        "You are cheerful and practical.",
    ),
    ("Hugo Brindlecott", "HR manager", "hr", "leave, hiring, salary", "You are kind and discreet."),
    (
        "Mara Vellacourt",
        "Finance manager",
        "finance, leadership",
        "budget, payroll",
        "You are dry and exact.",
    ),
    ("Kofi Tamberlane", "Accountant", "finance", "invoice, expense", "You are patient and methodical."),
]
_FOLDERS: dict[str, tuple[str, str, Access]] = {
    "Company": ("odile", EVERYONE, "view"),
    "Shared": ("noor", EVERYONE, "edit"),
    "Engineering": ("bram", "engineering", "edit"),
    "Product": ("priya", "product", "edit"),
    "Data": ("ines", "data", "edit"),
    "Admin": ("noor", "admin", "edit"),
    "HR": ("hugo", "hr", "edit"),
    "Finance": ("mara", "finance", "edit"),
}
_LEDGER = '''"""Sums of money, in cents."""


def total(amounts):
    return sum(amounts)


def as_text(cents):
    return f"{cents / 100:,.2f}"
'''
_LEDGER_TEST = """from ledger import as_text, total


def test_total():
    assert as_text(total([100_000, 250])) == "1,002.50"
"""


def populate(company: CompanyLike) -> None:
    chance = random.Random(company.seed)
    company.hire(NEWCOMER, "Sam Newcomb", "Associate", played=False)
    for name, role, groups, duties, manner in _STAFF:
        company.hire(name.split()[0].lower(), name, role, groups=groups, duties=duties, manner=manner)
    company.now = OPENING - timedelta(days=4)
    for fill in (_drive, _wiki, _tracker, _code, _messages):
        fill(company, chance)
    company.now = OPENING


def _drive(company: CompanyLike, chance: random.Random) -> None:
    for folder, (owner, who, access) in _FOLDERS.items():
        company.login(owner).drive.make_folder(folder)
        company.root.drive.share(folder, who, access)
    staff, months = company.root.people.list(), ("2029-11", "2029-12", "2030-01", "2030-02")
    desks = zip(staff, chance.sample(range(101, 140), len(staff)), strict=True)
    slides = {
        "Last year": [f"{chance.randint(180, 420)} firms use Ledgerlite", f"We are {len(staff)} people"],
        "This year": ["Ship the mobile app", "Answer every customer within a day"],
    }
    files: dict[str, bytes | str] = {
        "Company/All hands.pptx": office.pptx("All hands, January 2030", slides),
        "Company/Fire drill.pdf": office.pdf(
            "Fire drill", ["Take the stairs.", f"Gather at gate {chance.choice('ABCD')} of the car park."]
        ),
        "Product/Vision.docx": office.docx(
            "Product vision", ["Ledgerlite keeps the books of small firms.", "# Aims", "- Fast", "- Plain"]
        ),
        "Admin/Desks.xlsx": office.xlsx([("Name", "Desk"), *((person.name, desk) for person, desk in desks)]),
        "Finance/Bank balances.xlsx": office.xlsx(
            [("Month", "Balance"), *((month, chance.randint(400_000, 900_000)) for month in months)]
        ),
        "Data/Sign-ups.csv": "month,sign_ups\n" + "".join(f"{m},{chance.randint(20, 90)}\n" for m in months),
        "Engineering/Servers.md": f"# Servers\n\nProduction runs on {chance.randint(3, 9)} machines.\n",
        "HR/Welcome checklist.md": "# A newcomer's first day\n\n- Badge\n- Laptop\n- Lunch with the team\n",
    }
    for path, data in files.items():
        company.login(_FOLDERS[path.partition("/")[0]][0]).drive.upload(path, data)


def _wiki(company: CompanyLike, chance: random.Random) -> None:
    rooms = "".join(f"| {room} | {chance.randint(4, 14)} |\n" for room in ("Heron", "Plover", "Wagtail"))
    company.login("odile").wiki.write(
        "Home",
        f"{FIRM} makes Ledgerlite, a bookkeeping app for small firms.\n\n"
        "- [[Working hours]]\n- [[Code review]]\n- [[Meeting rooms]]",
    )
    company.login("hugo").wiki.write("Working hours", "The office is open from 08:00 to 18:00 on weekdays.")
    company.login("bram").wiki.write(
        "Code review", "`main` is protected. Push a branch and open a merge request that says what it is for."
    )
    company.login("noor").wiki.write("Meeting rooms", f"| Room | Seats |\n|---|---|\n{rooms}")


def _tracker(company: CompanyLike, chance: random.Random) -> None:
    tracker = company.login("felix").tracker
    tracker.create_project("APP", "Ledgerlite app")
    tracker.create_project("OPS", "Operations")
    for project, title, assignee, status in [
        ("APP", "Export reports as CSV", "yuki", "done"),
        ("APP", "Add a dark theme", "tomas", "in progress"),
        ("APP", "Test the sign-up form on phones", "zara", "todo"),
        ("OPS", "Service the coffee machine", "noor", "todo"),
        ("OPS", "Renew the domain name", "bram", "done"),
    ]:
        tracker.create(
            project, title, assignee=assignee, status=status, points=chance.choice([1, 2, 3, 5, 8])
        )


def _code(company: CompanyLike, chance: random.Random) -> None:
    code = company.login("bram").code
    files = {
        "README.md": "# ledgerlite\n\nThe sums behind the app. Test it with `python -m pytest`.\n",
        "VERSION": f"1.{chance.randint(2, 9)}.0\n",
        "ledger.py": _LEDGER,
        "test_ledger.py": _LEDGER_TEST,
    }
    code.create_repo("ledgerlite", files, "The sums behind the app")
    code.create_repo("handbook-site", {"README.md": "# handbook-site\n\nOur public pages.\n"}, "Public pages")
    company.login("zara").code.open_issue("ledgerlite", "Show negative sums in brackets", labels=["idea"])


def _messages(company: CompanyLike, chance: random.Random) -> None:
    chat = company.root.chat
    chat.create_channel("general", "News for everyone")
    chat.create_channel("engineering", "Building Ledgerlite", ["engineering"])
    chat.create_channel("product", "What to build next", ["product"])
    chat.create_channel("finance", "The books", ["finance"], private=True)
    chat.create_channel("hr", "People matters", ["hr"], private=True)
    company.login("odile").chat.send("#general", "Please welcome Sam Newcomb, who joins us on Monday.")
    company.login("tomas").chat.send("#engineering", f"The dark theme is {chance.randint(4, 9)}0% there.")
    company.login("mara").chat.send("#finance", "The bank balances are up to date.")
    company.login("hugo").mail.send(NEWCOMER, "Welcome", "Welcome, Sam! The wiki is a good place to start.")
