"""Writing a clone that git accepts as its own."""

from pathlib import Path
from typing import Any

from dulwich.index import build_index_from_tree
from dulwich.repo import Repo

from agentkernel.workplace.company.git.history import GitHistory
from agentkernel.workplace.company.records import Person


def write_clone(history: GitHistory, branch: str, folder: Path, url: str, owner: Person) -> None:
    """Write a working clone to `folder`, which must not exist."""
    head = f"refs/heads/{branch}".encode()
    clone: Any = Repo.init(folder, mkdir=True, default_branch=branch.encode())
    with clone:
        clone.object_store.add_objects([(history.store[sha], None) for sha in sorted(history.store)])
        for name, sha in history.branches.items():
            clone.refs[f"refs/remotes/origin/{name}".encode()] = sha.encode()
        clone.refs[head] = history.branches[branch].encode()
        config = clone.get_config()
        config.set(("remote", "origin"), "url", url)
        config.set(("remote", "origin"), "fetch", "+refs/heads/*:refs/remotes/origin/*")
        config.set(("branch", branch), "remote", "origin")
        config.set(("branch", branch), "merge", head)
        config.set("user", "name", owner.name)
        config.set("user", "email", owner.email)
        config.write_to_path()
        build_index_from_tree(str(folder), clone.index_path(), clone.object_store, history.tree(branch))
