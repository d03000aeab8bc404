"""Find who uses a faulty library. Versions do not sort as text, and one name only looks alike."""

from random import Random

from agentkernel.workplace.company.records import Issue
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

    def opened(work: Work) -> list[Issue]:
        code = work.after.code
        return [i for repo in code.repos() for i in code.issues(repo.name, "open") if i.author == work.login]

    def are_opened(work: Work) -> float:
        return overlap([issue.repo for issue in opened(work)], affected)

    def are_complete(work: Work) -> float:
        issues, complete = opened(work), set()
        for issue in issues:
            texts = [issue.title, issue.description, *(comment.text for comment in issue.comments)]
            if issue.repo in affected and issue.assignee == "yuki" and fixed in " ".join(texts):
                complete.add(issue.repo)
        return len(complete) / len({*affected, *(issue.repo for issue in issues)})

    return [
        Checkpoint("The affected repositories have issues", are_opened, 3),
        Checkpoint("Yuki has them, with the version", are_complete, 3),
    ]
