"""Hosted git repositories. Only a maintainer moves `main` other than by a merge request."""

from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING

from agentkernel.workplace.company import checks
from agentkernel.workplace.company.errors import ServiceError
from agentkernel.workplace.company.records import EVERYONE, MAIN, Checkout, Commit, Repo
from agentkernel.workplace.company.services.base import Service, operation

if TYPE_CHECKING:
    from agentkernel.workplace.company.git.history import GitHistory

Changes = Mapping[str, bytes | str | None]
"""New content by path. `None` deletes."""


class Repositories(Service):
    name = "code"

    @operation
    def repos(self) -> list[Repo]:
        return [r for r in self._state.all(Repo) if self._me.is_among([*r.readers, *r.maintainers])]

    @operation
    def repo(self, name: str) -> Repo:
        known = {repo.name: repo for repo in self.repos()}
        if (wanted := checks.line(name, "Repository").lower()) not in known:
            raise checks.missing("repository", name, known)
        return known[wanted]

    @operation
    def create_repo(
        self,
        name: str,
        files: Changes | None = None,
        description: str = "",
        readers: Iterable[str] = (EVERYONE,),
        writers: Iterable[str] = (EVERYONE,),
        maintainers: Iterable[str] | None = None,
    ) -> Repo:
        if self._state.get(Repo, name := checks.word(name, "Repository")):
            raise ServiceError(f"The name {name} is taken.", 409)
        repo = Repo(
            name=name,
            description=checks.line(description, "Description", required=False),
            readers=self._audience(readers),
            writers=self._audience(writers),
            maintainers=(self._me.login,) if maintainers is None else self._audience(maintainers),
        )
        history = self._history(repo)
        first = self._commit(history, [], _typed(files or {"README.md": f"# {name}\n"}), "Initial commit")
        return self._store(repo, history, MAIN, first)

    @operation
    def history(self, repo: str) -> "GitHistory":
        """A copy of its objects and branches. `update_branch` stores what has been added to it."""
        return self._history(self.repo(repo))

    def files(self, repo: str, ref: str = MAIN) -> dict[str, bytes]:
        """Return the files at `ref`, which is a branch or a commit."""
        return self.history(repo).files(ref)

    def read(self, repo: str, path: str, ref: str = MAIN) -> str:
        files = self.files(repo, ref)
        if (path := _path(path, files)) not in files:
            raise checks.missing("file", path, files)
        return files[path].decode(errors="replace")

    def log(self, repo: str, ref: str = MAIN) -> list[Commit]:
        """List commits, newest first."""
        return self.history(repo).log(ref)

    def diff(self, repo: str, base: str | None, ref: str) -> str:
        """What `ref` has changed since it parted from `base`. With no base, all that it holds."""
        return self.history(repo).diff(base, ref)

    @operation
    def commit(self, repo: str, branch: str, files: Changes, message: str, start: str = MAIN) -> str:
        """Returns the commit's id. A new branch begins at `start`."""
        history, branch = self.history(repo), checks.line(branch, "Branch")
        parent = history.resolve(branch if branch in history.branches else start)
        sha = self._commit(history, [parent], _typed(files, history.files(parent)), message)
        self.update_branch(repo, branch, sha, history)
        return sha

    @operation
    def check_out(self, repo: str, ref: str = MAIN) -> str:
        """Note the commit that one's folder is a copy of, for `push`."""
        sha = self.history(repo).resolve(ref)
        return self._state.put(Checkout(login=self._me.login, repo=self.repo(repo).name, sha=sha)).sha

    @operation
    def push(self, repo: str, branch: str, files: Mapping[str, bytes], message: str) -> str:
        """Commit what differs between `files`, a whole folder, and the commit that was checked out."""
        history = self.history(repo)
        checkout = self._state.get(Checkout, f"{self._me.login}/{repo}")
        base = checkout.sha if checkout else history.resolve(branch if branch in history.branches else MAIN)
        old = history.files(base)
        changes = {path: files.get(path) for path in {*old, *files} if files.get(path) != old.get(path)}
        sha = tip = self._commit(history, [base], changes, message)
        if branch in history.branches and not history.contains(sha, history.branches[branch]):
            merged, conflicts = history.merge(history.branches[branch], sha)
            if conflicts:
                raise ServiceError(
                    f"Rejected: {', '.join(conflicts)} changed on {branch} since you cloned. "
                    "Push to a new branch, or clone again.",
                    409,
                )
            tip = self._commit(history, [history.branches[branch], sha], merged, f"Merge into {branch}")
        self.update_branch(repo, branch, tip, history)
        return self.check_out(repo, sha)

    def delete_branch(self, repo: str, branch: str) -> None:
        history = self.history(repo)
        if branch not in history.branches:
            raise checks.missing("branch", branch, history.branches)
        self.update_branch(repo, branch, None, history)

    @operation
    def update_branch(self, repo: str, branch: str, sha: str | None, history: "GitHistory") -> None:
        """Move a branch, as every commit and push finally does. `None` deletes it."""
        found = self.writable(repo)
        if branch == MAIN and not self._me.is_among(found.maintainers):
            raise ServiceError(f"{MAIN} is protected. Use another branch, and open a merge request.", 403)
        if branch == MAIN and not (sha and history.contains(sha, found.branches[MAIN])):
            raise ServiceError(f"{MAIN} is protected: it cannot be deleted or rewritten.", 403)
        history.check_branch_name(branch, found.branches)
        self._store(found, history, branch, sha)

    @operation
    def writable(self, repo: str) -> Repo:
        found = self.repo(repo)
        if not self._me.is_among([*found.writers, *found.maintainers]):
            raise ServiceError(f"You may read {found.name}, but not write to it.", 403)
        return found

    def _history(self, repo: Repo) -> "GitHistory":
        from agentkernel.workplace.company.git.history import GitHistory

        return GitHistory([self._state.files[pack] for pack in repo.packs], repo.branches)

    def _commit(self, history: "GitHistory", parents: list[str], files: Changes, message: str) -> str:
        changes = {path: None if data is None else checks.content(data, path) for path, data in files.items()}
        message = checks.text(message, "Commit message", required=True)
        return history.commit(parents, changes, message, self._me.person, self._now)

    def _store(self, repo: Repo, history: "GitHistory", branch: str, sha: str | None) -> Repo:
        pack = history.pack_up_to(sha) if sha else None
        packs = (*repo.packs, self._state.keep(checks.content(pack, "The push"))) if pack else repo.packs
        branches = {name: tip for name, tip in (repo.branches | {branch: sha}).items() if tip}
        return self._state.put(repo, packs=packs, branches=branches)


def _typed(files: Changes, known: Collection[str] = ()) -> Changes:
    if not isinstance(files, Mapping):
        raise ServiceError("The files must be a dict of their content by path.")
    return {_path(path, known): data for path, data in files.items()}


def _path(typed: object, known: Collection[str]) -> str:
    """Normalise a path, unless it names an existing file: git allows names with odd spaces in them."""
    return typed if isinstance(typed, str) and typed in known else checks.path(typed)
