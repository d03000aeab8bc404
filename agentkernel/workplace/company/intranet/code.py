"""The pages of code hosting."""

from typing import Any

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from agentkernel.workplace.company.intranet.forms import BOTH, action, done, field, fields, me
from agentkernel.workplace.company.records import MAIN

pages = Blueprint("code", __name__, url_prefix="/code")


@pages.get("")
def index() -> ResponseReturnValue:
    return render_template("repos.html", title="Code", repos=me.code.repos())


@pages.get("/<repo>")
def files(repo: str) -> ResponseReturnValue:
    found = me.code.files(repo, _ref())
    readme = found.get("README.md", b"").decode(errors="replace")
    return _page("repo.html", repo, me.code.repo(repo).name, paths=list(found), readme=readme)


@pages.get("/<repo>/file/<path:path>")
def file(repo: str, path: str) -> ResponseReturnValue:
    return _page("file.html", repo, path, path=path, text=me.code.read(repo, path, _ref()))


@pages.route("/<repo>/new", methods=BOTH)
@pages.route("/<repo>/edit/<path:path>", methods=BOTH)
def edit(repo: str, path: str = "") -> ResponseReturnValue:
    if action("commit"):
        path, branch = path or field("path"), field("branch").strip()
        me.code.commit(repo, branch, {path: field("content")}, field("message"), start=_ref())
        return done(f"Committed to {branch}.", url_for(".files", repo=repo, ref=branch))
    text = me.code.read(repo, path, _ref()) if path else ""
    return _page("edit_file.html", repo, f"Edit {path}" if path else "New file", path=path, text=text)


@pages.get("/<repo>/commits")
def commits(repo: str) -> ResponseReturnValue:
    return _page("commits.html", repo, f"Commits on {_ref()}", log=me.code.log(repo, _ref()))


@pages.get("/<repo>/commit/<sha>")
def commit(repo: str, sha: str) -> ResponseReturnValue:
    found = me.code.log(repo, sha)[0]
    diff = me.code.diff(repo, found.parents[0] if found.parents else None, found.sha)
    return _page("commits.html", repo, f"Commit {found.sha[:8]}", log=[found], diff=diff)


@pages.get("/<repo>/issues")
def issues(repo: str) -> ResponseReturnValue:
    return _page("issues.html", repo, "Issues", issues=me.code.issues(repo))


@pages.route("/<repo>/issues/new", methods=BOTH)
def new_issue(repo: str) -> ResponseReturnValue:
    if action("create"):
        made = me.code.open_issue(repo, **fields("title", "description", "assignee", "labels"))
        return done(f"Opened issue #{made.number}.", url_for(".issue", repo=repo, number=made.number))
    return _page("new_issue.html", repo, "New issue")


@pages.route("/<repo>/issues/<int:number>", methods=BOTH)
def issue(repo: str, number: int) -> ResponseReturnValue:
    forms = {"comment": ["comment"], "save": ["assignee", "labels"], "state": ["state"]}
    if chosen := action(*forms):
        me.code.update_issue(repo, number, **fields(*forms[chosen]))
        return done("Issue updated.")
    found = me.code.issue(repo, number)
    return _page("issue.html", repo, f"#{found.number} {found.title}", issue=found)


@pages.get("/<repo>/merges")
def merges(repo: str) -> ResponseReturnValue:
    return _page("merges.html", repo, "Merge requests", merges=me.code.merge_requests(repo))


@pages.route("/<repo>/merges/new", methods=BOTH)
def new_merge(repo: str) -> ResponseReturnValue:
    if action("create"):
        made = me.code.open_merge_request(repo, **fields("source", "title", "description", "reviewer"))
        return done(f"Opened merge request !{made.number}.", url_for(".merge", repo=repo, number=made.number))
    return _page("new_merge.html", repo, "New merge request")


@pages.route("/<repo>/merges/<int:number>", methods=BOTH)
def merge(repo: str, number: int) -> ResponseReturnValue:
    found, conflicts = me.code.merge_request(repo, number), me.code.conflicts(repo, number)
    match action("merge", "resolve", "comment", "state", "reviewer"):
        case "merge":
            me.code.merge(repo, number)
            return done("Merged.")
        case "resolve":
            me.code.resolve(repo, number, {path: field(f"file:{path}") for path in conflicts})
            return done("Conflicts resolved.")
        case str(name):
            me.code.update_merge_request(repo, number, **fields(name))
            return done("Merge request updated.")
    title, diff = f"!{found.number} {found.title}", me.code.changes(repo, number)
    return _page("merge.html", repo, title, merge=found, conflicts=conflicts, diff=diff)


def _ref() -> str:
    return request.args.get("ref") or MAIN


def _page(template: str, repo: str, title: str, **values: Any) -> str:
    # `at` goes into links, and leaves the main branch out of them.
    at = None if _ref() == MAIN else _ref()
    return render_template(template, title=title, repo=me.code.repo(repo), ref=_ref(), at=at, **values)
