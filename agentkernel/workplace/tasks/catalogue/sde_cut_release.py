"""Cut a release by the wiki's rules. Not every merge request was merged, or belongs in the notes."""

import re
from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, overlap
from agentkernel.workplace.tasks.props import shuffled

PROMPT = "Release what has been merged in the repository `reports`. The wiki says how releases are made."
SERVICES = ["code", "wiki", "chat"]
ACTIONS = 10

RULES = """1. Raise the number in `VERSION`. If a `feat:` has been merged since the last release, the
   middle number goes up by one and the last becomes 0. Otherwise the last goes up by one.
2. In `CHANGELOG.md`, add a section for the new version above the old ones, which stay. It has a line for each
   `feat:` and `fix:` merged since the last release, with the merge request's number as !N. Nothing else.
3. Merge both changes into main yourself.
4. Post the new version number in #engineering."""


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    minor, patch, has_feature = chance.randint(2, 9), chance.randint(1, 9), chance.random() < 0.5
    old, new = f"2.{minor}.{patch}", f"2.{minor + 1}.0" if has_feature else f"2.{minor}.{patch + 1}"
    released = "- fix: sort months by date (!1)"
    company.login("bram").wiki.write("Making a release", RULES)
    code = company.login("yuki").code
    code.create_repo(
        "reports", {"VERSION": f"{old}\n", "CHANGELOG.md": f"# Changes\n\n## {old}\n\n{released}\n"}
    )
    later = [
        ("fix: round totals once", "merged"),
        ("fix: keep empty columns", chance.choice(["merged", "open"])),
        ("fix: escape titles", "merged"),
        ("chore: update the linter", "merged"),
        ("feat: add yearly reports", "merged" if has_feature else "open"),
        ("feat: add pie charts", "closed"),
    ]
    notable = set()
    for number, (title, state) in enumerate(
        [("fix: sort months by date", "merged"), *shuffled(chance, later)], 1
    ):
        code.commit("reports", f"change-{number}", {f"change_{number}.py": f"# {title}\n"}, title)
        code.open_merge_request("reports", f"change-{number}", title)
        if state == "merged":
            code.merge("reports", number)
            notable |= {str(number)} if number > 1 and not title.startswith("chore") else set()
        elif state == "closed":
            code.update_merge_request("reports", number, state="closed")

    def on_main(work: Work, path: str) -> str:
        return work.after.code.files("reports").get(path, b"").decode(errors="replace")

    def has_the_notes(work: Work) -> float:
        above, *below = re.split(rf"(?m)^#+ *{re.escape(old)}\b", on_main(work, "CHANGELOG.md"))
        is_laid_out = new in above and released in "".join(below)
        return is_laid_out * overlap(re.findall(r"!(\d+)", above), notable)

    def is_raised(work: Work) -> bool:
        return on_main(work, "VERSION").strip() == new

    def is_announced(work: Work) -> bool:
        return is_raised(work) and new in work.told("#engineering")

    return [
        Checkpoint("VERSION is raised", is_raised, 2),
        Checkpoint("The changelog has what was merged", has_the_notes, 3),
        Checkpoint("The release is announced", is_announced, 1),
    ]
