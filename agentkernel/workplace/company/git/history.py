"""A repository's objects in memory: reading, committing and merging."""

import io
import re
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from dulwich import index, objects, pack
from dulwich.object_store import MemoryObjectStore, iter_tree_contents
from dulwich.refs import check_ref_format

from agentkernel.workplace.company import checks
from agentkernel.workplace.company.errors import ServiceError
from agentkernel.workplace.company.git.merging import merged
from agentkernel.workplace.company.records import Commit, Person

_LAST_SECOND = 2**34  # a client can date a commit beyond any calendar
_FILE_MODES = (0o100644, 0o100755)
_UNFIT = re.compile(r"[\\\x00-\x1f\ufffd\ud800-\udfff]")  # the last stand for bytes that are not UTF-8
_BRANCH = re.compile(r"(?!HEAD$|[0-9a-f]{40}$)\w[\w./-]{0,99}")


class GitHistory:
    """A repository's commits and branches.

    A ref is a branch, or a commit's id or its first seven digits or more.
    """

    def __init__(self, packs: Iterable[bytes], branches: Mapping[str, str]) -> None:
        self.branches = dict(branches)
        self.store: Any = MemoryObjectStore()  # its types wrap every id and name, which are bytes
        for data in packs:
            # Not `add_object`, which parses each one again. The store hands out only copies.
            self.store._data.update((item.id, item) for item in _unpacked(data))
        self._packed: set[Any] = set(self.store)

    def resolve(self, ref: str) -> str:
        if (ref := checks.line(ref, "Branch")) in self.branches:
            return self.branches[ref]
        start = ref.encode()
        is_whole = len(start) == 40 and start in self.store
        found = [start] if is_whole else [sha for sha in self.store if sha.startswith(start)]
        if len(ref) < 7 or len(found) != 1 or not isinstance(self.store[found[0]], objects.Commit):
            raise checks.missing("branch or commit", ref, self.branches)
        return str(found[0].decode())

    def files(self, ref: str) -> dict[str, bytes]:
        return {path: self.store[sha].data for path, (sha, _) in self._entries(ref).items()}

    def log(self, ref: str) -> list[Commit]:
        return [_described(self.store[sha]) for sha in self._ancestry(ref)]

    def contains(self, ref: str, other: str) -> bool:
        """Whether `other` is in the history of `ref`."""
        return self.resolve(other).encode() in self._ancestry(ref)

    def diff(self, base: str | None, ref: str) -> str:
        from dulwich import patch

        fork, out = base and self._merge_base(base, ref), io.BytesIO()
        patch.write_tree_diff(out, self.store, self.tree(fork) if fork else None, self.tree(ref))
        return out.getvalue().decode(errors="replace")

    def tree(self, ref: str) -> Any:
        return self.store[self.resolve(ref).encode()].tree

    def commit(
        self, parents: list[str], changes: Mapping[str, bytes | None], message: str, by: Person, at: datetime
    ) -> str:
        """Apply `changes` to the first parent's files. A merge also takes the modes that the second set."""
        known = [self._entries(parent) for parent in parents] or [{}]
        entries = dict(known[0])
        for path, data in changes.items():
            if data is None:
                entries.pop(path, None)
            else:
                self.store.add_object(blob := objects.Blob.from_string(data))
                entries[path] = blob.id, next((e[path][1] for e in known if path in e), _FILE_MODES[0])
        if len(parents) == 2 and (fork := self._merge_base(*parents)):
            for path, (_, mode) in self._entries(fork).items():
                if path in entries and path in known[1] and known[1][path][1] != mode:
                    entries[path] = entries[path][0], known[1][path][1]
        if len(parents) < 2 and entries == known[0]:
            raise ServiceError("There is nothing to commit: no file has changed.")
        _check_paths(entries)
        commit: Any = objects.Commit()
        commit.tree = index.commit_tree(self.store, [(path.encode(), *e) for path, e in entries.items()])
        commit.parents = [parent.encode() for parent in parents]
        commit.author = commit.committer = f"{re.sub('[<>]', '', by.name)} <{by.email}>".encode()
        commit.author_time = commit.commit_time = int(at.replace(tzinfo=UTC).timestamp())
        commit.author_timezone = commit.commit_timezone = 0
        commit.message = f"{message}\n".encode()
        self.store.add_object(commit)
        return str(commit.id.decode())

    def merge(self, ours: str, theirs: str) -> tuple[dict[str, bytes | None], dict[str, str]]:
        """The changes that bring `theirs` into `ours`, and the files that conflict, with markers."""
        fork = self._merge_base(ours, theirs)
        sides = [self.files(fork) if fork else {}, self.files(ours), self.files(theirs)]
        changes, conflicts = {}, {}
        for path in sorted({path for side in sides for path in side}):
            base, mine, other = (side.get(path) for side in sides)
            if other in (base, mine):
                continue
            if mine == base:
                changes[path] = other
                continue
            text, is_clean = merged(base or b"", mine or b"", other or b"", (ours, theirs))
            if is_clean and None not in (mine, other):
                changes[path] = text
            else:
                conflicts[path] = text.decode(errors="replace")
        return changes, conflicts

    def pack_up_to(self, ref: str) -> bytes | None:
        """A pack of what `ref` needs and no earlier pack holds. What a client sent is checked here."""
        needed: set[bytes] = set()
        for sha in set(self._ancestry(ref)) - self._packed:
            _check_paths(self._entries(sha.decode()))
            trees = iter_tree_contents(self.store, self.store[sha].tree, include_trees=True)
            needed |= {sha, *(entry.sha for entry in trees if entry.sha)}
        if not (needed := needed - self._packed):
            return None
        out = io.BytesIO()
        pack.write_pack_objects(out, [self.store[s] for s in sorted(needed)], self.store.object_format)
        self._packed |= needed
        return out.getvalue()

    @staticmethod
    def check_branch_name(name: str, others: Collection[str]) -> None:
        ref: Any = f"refs/heads/{name}".encode(errors="replace")
        if not (_BRANCH.fullmatch(name) and check_ref_format(ref)):
            raise ServiceError(f"{checks.shown(name)} cannot name a branch. Use a name such as fix-rounding.")
        if clash := [each for each in others if each.startswith(f"{name}/") or name.startswith(f"{each}/")]:
            raise ServiceError(f"There cannot be a branch {name} beside {clash[0]}.", 409)

    def _entries(self, ref: str) -> dict[str, tuple[Any, int]]:
        found: Iterable[Any] = iter_tree_contents(self.store, self.tree(ref))
        return {entry.path.decode(errors="replace"): (entry.sha, entry.mode) for entry in found}

    def _ancestry(self, ref: str) -> list[bytes]:
        """List each commit before its parents.

        Dates cannot order them, since the company's clock stands still.
        """
        order, seen, stack = [], set(), [(self.resolve(ref).encode(), False)]
        while stack:
            sha, parents_done = stack.pop()
            if parents_done:
                order.append(sha)
            elif sha not in seen:
                seen.add(sha)
                stack += [(sha, True), *((parent, False) for parent in reversed(self.store[sha].parents))]
        return order[::-1]

    def _merge_base(self, one: str, other: str) -> str | None:
        shared = set(self._ancestry(one))
        return next((sha.decode() for sha in self._ancestry(other) if sha in shared), None)


@lru_cache(256)
def _unpacked(data: bytes) -> list[Any]:
    store = MemoryObjectStore()
    store.add_thin_pack(io.BytesIO(data).read, None)
    return [store[sha] for sha in store]


def _check_paths(entries: Mapping[str, tuple[Any, int]]) -> None:
    """Reject unsafe paths, since a clone writes them to disk."""
    for path, (_, mode) in entries.items():
        names = path.split("/")
        if mode not in _FILE_MODES:
            raise ServiceError(f"{path} is a link or a submodule, which this host does not take.")
        if _UNFIT.search(path) or not all(index.validate_path_element_ntfs(name.encode()) for name in names):
            raise ServiceError(f"{checks.shown(path)} cannot be the path of a file in a repository.")
        if any("/".join(names[:depth]) in entries for depth in range(1, len(names))):
            raise ServiceError(f"{path} would be inside a file.", 409)


def _described(commit: Any) -> Commit:
    return Commit(
        sha=commit.id.decode(),
        author=commit.author.decode(errors="replace").rpartition("<")[2].rstrip(">").partition("@")[0],
        message=commit.message.decode(errors="replace").strip(),
        time=datetime.fromtimestamp(min(max(commit.commit_time, 0), _LAST_SECOND), UTC).replace(tzinfo=None),
        parents=tuple(parent.decode() for parent in commit.parents),
    )
