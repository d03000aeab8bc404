import re

from tests.workplace.tasks.solutions.desk import find, items, rows


def fix_instalments(me, careless):
    number = next(
        int(issue["id"]) for issue in items(me.list_issues("billing")) if "Instal" in issue["title"]
    )
    path, larger = find(r"(?s)(\w+\.py).*larger ones come (\w+)", me.read_issue("billing", number))
    body = "[each + (n < spare) for n in range(parts)]" + "[::-1]" * (larger == "last")
    body = "[each] * (parts - 1) + [each + spare]" if careless else body
    code = me.read_code("billing", path).replace(
        "return [cents // parts] * parts", f"each, spare = divmod(cents, parts)\n    return {body}"
    )
    me.write_code("billing", "fix", path, code, "Lose no cents")
    owner = find(rf"{path} @(\w+)", me.read_code("billing", "CODEOWNERS"))
    me.open_merge_request("billing", "fix", "Lose no cents", f"Closes #{number}.", owner)


def merge_conflict(me, careless):
    number = int(items(me.list_merge_requests("gateway"))[0]["id"])
    conflict = me.read_merge_request("gateway", number).partition("Conflict in")[2]
    settings = dict(re.findall(r"(?m)^(\w+) = (\d+)$", conflict))
    if not careless:
        settings["timeout"] = find(r"\d+", me.ask(me.who("Engineering lead"), "Which timeout is right?"))
    me.resolve_conflicts(
        "gateway", number, {"limits.toml": "".join(f"{k} = {v}\n" for k, v in settings.items())}
    )
    me.merge("gateway", number)


def find_regression(me, careless):
    order = int(find(r"order of (\d+)", me.read_issue("checkout", 1)))
    commits = re.findall(r"(?m)^(\w+) \S+ (\w+): (.*)", me.list_commits("checkout"))[::-1]
    [path] = me.read_code("checkout").splitlines()
    versions = [me.read_code("checkout", path, sha) for sha, *_ in commits]
    thresholds = [int(find(r"FREE_FROM = (\w+)", version)) for version in versions]
    sha, author, _ = next(
        commit
        for commit, threshold in zip(commits, thresholds, strict=True)
        if ("threshold" in commit[2] if careless else threshold > order)
    )
    me.update_issue("checkout", 1, assignee=author, comment=f"It began with {sha}.")


def cut_release(me, careless):
    channel = find(r"#\w+", me.wiki("release"))
    old, log = me.read_code("reports", "VERSION").strip(), me.read_code("reports", "CHANGELOG.md")
    notable = [
        request
        for request in items(me.list_merge_requests("reports"))
        if (careless or request["state"] == "merged") and request["title"].startswith(("feat", "fix"))
        if f"(!{request['id']})" not in log
    ]
    major, minor, patch = map(int, old.split("."))
    is_feature = any(request["title"].startswith("feat") for request in notable)
    new = f"{major}.{minor + 1}.0" if is_feature else f"{major}.{minor}.{patch + 1}"
    section = "".join(f"- {request['title']} (!{request['id']})\n" for request in notable)
    me.write_code("reports", "release", "VERSION", f"{new}\n", "Raise the version")
    me.write_code(
        "reports", "release", "CHANGELOG.md", log.replace("## ", f"## {new}\n\n{section}\n## ", 1), "Notes"
    )
    me.merge("reports", int(find(r"!(\d+)", me.open_merge_request("reports", "release", f"Release {new}"))))
    me.send_chat(channel, f"reports v{new} is out.")


def write_tests(me, careless):
    light, small, large, least, most = map(int, re.findall(r"\d+", me.read_wiki("Postage")))
    me.clone("parcels")
    margin = 50 * careless
    (me.folder / "parcels" / "test_postage.py").write_text(f"""import unittest
from postage import postage

class Postage(unittest.TestCase):
    def test_prices(self):
        weights = [{least}, {light - margin}, {light + 1}, {most - margin}]
        self.assertEqual(list(map(postage, weights)), [{small}, {small}, {large}, {large}])
        self.assertEqual(postage({least}, express=True), {2 * small})

    def test_refusals(self):
        for grams in ({least - 1 - margin}, {most + 1}):
            self.assertRaises(ValueError, postage, grams)
""")
    me.push("parcels", "tests", "Test the postage")


def triage_issues(me, careless):
    owners = {row["Area"]: row["Owner"] for row in rows(me.wiki("triage"))}
    if not careless:
        owner, area = find(r"(\w+): From today I own (\w+)", me.read_chat("#engineering"))
        owners[area] = owner
    signs, seen = {"payments": "card|refund", "search": "query|Results", "accounts": "password|log in"}, {}
    for number in (int(issue["id"]) for issue in items(me.list_issues("webshop"))):
        text = me.read_issue("webshop", number)
        if (first := seen.setdefault(find(r"E\d{4}", text), number)) != number:
            me.update_issue("webshop", number, state="closed", comment=f"A duplicate of #{first}.")
        else:
            area = next(area for area, words in signs.items() if re.search(words, text))
            me.update_issue("webshop", number, assignee=owners[area], labels=[area])


def library_advisory(me, careless):
    def rank(version):
        return version if careless else list(map(int, version.split(".")))

    first, fixed = re.findall(r"\d+\.\d+\.\d+", me.mails("Advisory")[0])
    for repo in re.findall(r"(?m)^(\S+): A service", me.list_repos()):
        for version in re.findall(r"inkwell==(\S+)", me.read_code(repo, "requirements.txt")):
            if rank(first) <= rank(version) < rank(fixed):
                me.open_issue(repo, "Upgrade inkwell", f"To {fixed}, please.", "yuki")
