"""Find who uses a faulty library. Versions do not sort as text, and one name only looks alike."""

from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, overlap
from agentkernel.workplace.tasks.props import shuffled

PROMPT = "Zara has mailed you a security advisory. Do what she asks."
SERVICES = ["mail", "code"]
ACTIONS = 12

ADVISORY = """The library inkwell leaks files, from version {first} on. The first safe one after
that is {fixed}. Our services pin their libraries in requirements.txt. Please open an issue in each
repository that is affected, and no other. Say in it which version to upgrade to, and assign it to Yuki."""
REPOS = ["importer", "mailer", "scheduler", "search-index", "thumbnails", "webhooks"]


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    major, first, last = chance.randint(2, 6), chance.randint(3, 6), chance.randint(11, 14)
    fixed = f"{major}.{last}.2"
    pins = {
        f"inkwell=={major}.{chance.randint(7, 9)}.4": True,
        f"inkwell=={major}.{last}.1": True,
        f"inkwell=={major}.{first}.0": True,
        f"inkwell=={major}.{first - 1}.9": False,
        f"inkwell=={major}.{last}.10": False,
        f"inkwell-themes=={major}.{first + 1}.0": False,
    }
    affected = []
    for repo, pin in zip(REPOS, shuffled(chance, pins), strict=True):
        company.login("bram").code.create_repo(
            repo, {"requirements.txt": f"blotter==1.4.0\n{pin}\n"}, "A service"
        )
        affected += [repo] * pins[pin]
    advisory = ADVISORY.format(first=f"{major}.{first}.0", fixed=fixed)
    company.login("zara").mail.send("sam", "Advisory: inkwell", advisory)

    def opened(work: Work) -> dict[str, bool]:
        issues = [
            issue for repo in work.after.code.repos() for issue in work.after.code.issues(repo.name, "open")
        ]
        return {
            issue.repo: issue.assignee == "yuki" and fixed in f"{issue.title} {issue.description}"
            for issue in issues
            if issue.author == work.login
        }

    return [
        Checkpoint("The affected repositories have issues", lambda work: overlap(opened(work), affected), 3),
        Checkpoint(
            "Yuki has them, with the version",
            lambda work: sum(opened(work).get(r, 0) for r in affected) / 3,
            3,
        ),
    ]
