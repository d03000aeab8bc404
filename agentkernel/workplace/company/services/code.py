"""Code hosting: repositories, with their issues and merge requests."""

import re
from collections.abc import Iterable
from typing import Any, TypeVar

from agentkernel.workplace.company import checks
from agentkernel.workplace.company.errors import ServiceError
from agentkernel.workplace.company.records import MAIN, Issue, MergeRequest
from agentkernel.workplace.company.services.base import operation
from agentkernel.workplace.company.services.repositories import Changes, Repositories

Thread = TypeVar("Thread", Issue, MergeRequest)

_CLOSES = re.compile(r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +(?:issue +)?#(\d{1,9})\b")
_MARKER = re.compile(rb"(?m)^(<{7}|>{7}) ")


class Code(Repositories):
    @operation
    def issues(self, repo: str, state: str = "") -> list[Issue]:
        return self._threads(Issue, repo, state and checks.choice(state, "State", ("open", "closed")))

    @operation
    def issue(self, repo: str, number: int) -> Issue:
        return self._thread(Issue, "issue", repo, number)

    @operation
    def open_issue(
        self, repo: str, title: str, description: str = "", assignee: str = "", labels: Iterable[str] = ()
    ) -> Issue:
        issue = Issue(
            **self._opening(Issue, repo, title, description),
            assignee=self._login_or_nobody(assignee),
            labels=checks.several(labels, "Labels"),
        )
        return self._state.put(issue)

    @operation
    def update_issue(
        self,
        repo: str,
        number: int,
        *,
        state: str | None = None,
        assignee: str | None = None,
        labels: Iterable[str] | None = None,
        title: str | None = None,
        comment: str | None = None,
    ) -> Issue:
        changes = {
            "state": None if state is None else checks.choice(state, "State", ("open", "closed")),
            "assignee": None if assignee is None else self._login_or_nobody(assignee),
            "labels": None if labels is None else checks.several(labels, "Labels"),
            "title": None if title is None else checks.line(title, "Title"),
        }
        return self._update(self.issue(repo, number), changes, comment)

    @operation
    def merge_requests(self, repo: str, state: str = "") -> list[MergeRequest]:
        state = state and checks.choice(state, "State", ("open", "merged", "closed"))
        return self._threads(MergeRequest, repo, state)

    @operation
    def merge_request(self, repo: str, number: int) -> MergeRequest:
        return self._thread(MergeRequest, "merge request", repo, number)

    @operation
    def open_merge_request(
        self,
        repo: str,
        source: str,
        title: str,
        description: str = "",
        target: str = MAIN,
        reviewer: str = "",
    ) -> MergeRequest:
        self._check_mergeable(repo, source, target)
        request = MergeRequest(
            **self._opening(MergeRequest, repo, title, description),
            source=source,
            target=target,
            reviewer=self._login_or_nobody(reviewer),
        )
        return self._state.put(request)

    @operation
    def update_merge_request(
        self,
        repo: str,
        number: int,
        *,
        state: str | None = None,
        reviewer: str | None = None,
        comment: str | None = None,
    ) -> MergeRequest:
        request = self.merge_request(repo, number)
        changes: dict[str, Any] = {"reviewer": None if reviewer is None else self._login_or_nobody(reviewer)}
        if (
            state is not None
            and (state := checks.choice(state, "State", ("open", "closed"))) != request.state
        ):
            if request.state == "merged":
                raise ServiceError(f"Merge request !{request.number} has been merged.", 409)
            if state == "open":
                self._check_mergeable(repo, request.source, request.target)
            changes |= {"state": state, "compared": self._tips(request) if state == "closed" else ()}
        return self._update(request, changes, comment)

    @operation
    def changes(self, repo: str, number: int) -> str:
        """A merge request's diff."""
        request = self.merge_request(repo, number)
        tips = request.compared or self._tips(request)
        return self.diff(repo, *tips) if tips else ""

    @operation
    def conflicts(self, repo: str, number: int) -> dict[str, str]:
        """Each file that cannot be merged, with git's markers around the two versions."""
        request = self.merge_request(repo, number)
        if request.state != "open" or not self._tips(request):
            return {}
        return self.history(repo).merge(request.source, request.target)[1]

    @operation
    def resolve(self, repo: str, number: int, files: Changes) -> str:
        """Merge the target into the source, with `files` in place of those that conflict."""
        request, history = self._open_request(repo, number), self.history(repo)
        merged, conflicts = history.merge(request.source, request.target)
        if not conflicts:
            raise ServiceError(f"Merge request !{request.number} has no conflicts.", 409)
        if not isinstance(files, dict) or files.keys() != conflicts.keys():
            raise ServiceError(f"Give the new content of just these files: {', '.join(conflicts)}.")
        for path, data in files.items():
            if data is not None and _MARKER.search(checks.content(data, path)):
                raise ServiceError(f"{path} still has conflict markers in it.")
        parents = [history.resolve(request.source), history.resolve(request.target)]
        sha = self._commit(history, parents, merged | files, f"Merge {request.target} into {request.source}")
        self.update_branch(repo, request.source, sha, history)
        return sha

    @operation
    def merge(self, repo: str, number: int) -> MergeRequest:
        request, history = self._open_request(repo, number), self.history(repo)
        found, tips = self.writable(repo), self._tips(request)
        merged, conflicts = history.merge(request.target, request.source)
        if conflicts:
            raise ServiceError(f"It cannot be merged: resolve the conflicts in {', '.join(conflicts)}.", 409)
        if not history.contains(*tips):
            message = f"Merge {request.source} into {request.target}\n\n{request.title} (!{request.number})"
            self._store(found, history, request.target, self._commit(history, list(tips), merged, message))
        closed = _CLOSES.findall(f"{request.title}\n{request.description}") if request.target == MAIN else []
        for issue in filter(None, (self._state.get(Issue, f"{found.name}/{each}") for each in closed)):
            self._state.put(issue, state="closed")
        return self._state.put(request, state="merged", merged_by=self._me.login, compared=tips)

    def _threads(self, kind: type[Thread], repo: str, state: str) -> list[Thread]:
        return [t for t in self._state.all(kind, f"{self.repo(repo).name}/") if state in ("", t.state)]

    def _thread(self, kind: type[Thread], what: str, repo: str, number: int) -> Thread:
        if thread := self._state.get(kind, f"{self.repo(repo).name}/{number}"):
            return thread
        raise checks.missing(f"{what} numbered", number)

    def _opening(self, kind: type[Thread], repo: str, title: str, description: str) -> dict[str, Any]:
        name = self.repo(repo).name
        return {
            "repo": name,
            "number": self._state.next_number(kind, f"{name}/"),
            "author": self._me.login,
            "title": checks.line(title, "Title"),
            "description": checks.text(description, "Description"),
        }

    def _update(self, thread: Thread, changes: dict[str, Any], comment: str | None) -> Thread:
        """Update an issue or a merge request.

        Any reader may comment. The rest is for its author and for writers.
        """
        changes = {field: value for field, value in changes.items() if value is not None}
        if changes and thread.author != self._me.login:
            self.writable(thread.repo)
        if comment is not None:
            changes["comments"] = (*thread.comments, self._comment(comment))
        return self._state.put(thread, **changes)

    def _tips(self, request: MergeRequest) -> tuple[str, ...]:
        """The target's commit and the source's, or nothing if either branch has gone."""
        branches, names = self.repo(request.repo).branches, (request.target, request.source)
        return tuple(branches[name] for name in names) if branches.keys() >= set(names) else ()

    def _open_request(self, repo: str, number: int) -> MergeRequest:
        request = self.merge_request(repo, number)
        if request.state != "open":
            raise ServiceError(f"Merge request !{request.number} is {request.state}.", 409)
        if not self._tips(request):
            raise ServiceError(f"{request.source} or {request.target} has been deleted.", 409)
        return request

    def _check_mergeable(self, repo: str, source: str, target: str) -> None:
        history = self.history(repo)
        for branch in (source, target):
            if checks.line(branch, "Branch") not in history.branches:
                raise checks.missing("branch", branch, history.branches)
        if history.contains(target, source):
            raise ServiceError(f"{source} has no commits that {target} lacks.", 409)
        for other in self.merge_requests(repo, "open"):
            if (other.source, other.target) == (source, target):
                raise ServiceError(f"Merge request !{other.number} is already open for {source}.", 409)
