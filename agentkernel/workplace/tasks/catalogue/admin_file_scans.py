"""File fourteen scans by what they say. The first date on a page is not always the one that counts."""

from datetime import date, timedelta
from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, office
from agentkernel.workplace.tasks.props import firms, money, shuffled

PROMPT = "File everything in Shared/Scans by the wiki's rules."
SERVICES = ["drive", "wiki"]
ACTIONS = 31

RULES = """Move each scan to `Shared/Archive/KIND/YEAR`, and keep its name. KIND is Invoices, Contracts or
Receipts. YEAR is the year in which it was issued. If a document was scanned twice, file the scan with the
lower number and delete the other."""


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    noor = company.login("noor")
    noor.wiki.write("Filing scans", RULES)
    documents = []
    for reference, kind in zip(
        chance.sample(range(1000, 9999), 12), ["Invoice", "Contract", "Receipt"] * 4, strict=True
    ):
        issued = date(
            chance.choice([2028, 2029]),
            12 if kind == "Invoice" else chance.randint(1, 12),
            chance.randint(5, 28),
        )
        later = {"Invoice": f"Pay by {issued + timedelta(days=30)}", "Contract": "Runs until 2031-12-31"}
        lines = [
            f"From {firms(chance, 1)[0]} Ltd",
            later.get(kind, "Paid in cash"),
            f"Amount: {money(chance, 20, 900):.2f}",
        ]
        documents.append((f"{kind} {reference}", [*lines, f"Issued {issued}"], f"{kind}s/{issued.year}"))
    places: dict[str, str] = {}
    for number, (title, lines, folder) in enumerate(
        shuffled(chance, documents + chance.sample(documents, 2)), 1
    ):
        name = f"scan-{number:02}.pdf"
        noor.drive.upload(f"Shared/Scans/{name}", office.pdf(title, lines))
        places.setdefault(title, f"Shared/Archive/{folder}/{name}")

    def are_filed(work: Work) -> float:
        """A copy in every folder is not filing."""
        scans = {item.name: item.digest for item in work.before.drive.walk("Shared/Scans")}
        archive = {item.path.casefold(): item.digest for item in work.after.drive.walk()}
        archive = {path: digest for path, digest in archive.items() if path.startswith("shared/archive/")}
        filed = 0
        for path in map(str.casefold, places.values()):
            folder, _, name = path.rpartition("/")
            folders = {each.rpartition("/")[0] for each, digest in archive.items() if digest == scans[name]}
            filed += archive.get(path) == scans[name] and folders == {folder}
        return filed / len(places)

    def nothing_is_twice(work: Work) -> bool:
        scanned = {item.digest for item in work.before.drive.walk("Shared/Scans")}
        kept = [item for item in work.after.drive.walk() if item.digest in scanned]
        return len(kept) == len({item.digest for item in kept}) == len(places)

    return [
        Checkpoint("Each document is in its folder", are_filed, 6),
        Checkpoint("Each is kept once", nothing_is_twice, 2),
    ]
