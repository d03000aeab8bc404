"""A fork's folder, and the links through which it reads what was not copied."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agentkernel.core.parts import Entry, Manifest
from agentkernel.core.store.database import explained
from agentkernel.world.files import names, rules

MIRRORED_LEVELS = 3
MAX_SIBLINGS = 1_000
MAX_LINKS_IN_FOLDER = 20_000

_RECORD = f"{rules.SCRATCH_PREFIX}links"
_SHARED = (".git", "node_modules")


@dataclass(frozen=True)
class Link:
    target: str
    is_folder: bool
    entry: Entry | None
    """The origin's entry, which the fork's snapshots repeat, so that the link is no change."""


def fork_folder(root: Path, origin: Path) -> Path:
    """A new, empty folder under `root`, from which `../` paths read what they do from `origin`."""
    origin = origin.resolve()
    with explained(root):
        root.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix="", dir=root)).resolve()
        for real in reversed([origin, *origin.parents][:-1][:MIRRORED_LEVELS]):
            (folder / real.name).mkdir()
            for base in _listing(real.parent, MAX_SIBLINGS):
                if base != real.name and not base.startswith(rules.SCRATCH_PREFIX):
                    with suppress(OSError):  # `link_uncovered` reports a system without links
                        _link(folder / base, real.parent / base)
            folder /= real.name
    return folder


def make_links(workspace: Path, origin: Path, manifest: Manifest) -> dict[str, str]:
    """Link what `manifest` could not copy from `origin`. Returns what stays missing, with the reason."""
    links = read_links(workspace)
    missing: dict[str, str] = {}
    for name in manifest:
        names.check(name)
    for name, entry in _uncopied(workspace, origin, manifest, missing):
        path, source = workspace / name, origin / name
        if os.path.lexists(path) or path.parent.resolve() != path.parent:
            continue
        if not os.path.lexists(source):
            missing[name] = "was not copied, and is no longer in the parent's folder"
            continue
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            links[name.rstrip("/")] = Link(_link(path, source), name.endswith("/"), entry)
        except OSError as error:
            missing[name] = f"was not copied, and a link to it cannot be made ({error.strerror})"
    if not _can_link(workspace):
        missing["../"] = "cannot be read from a fork, because links cannot be made here"
    _write_links(workspace, links)
    return missing


def read_links(workspace: Path) -> dict[str, Link]:
    try:
        record = json.loads(_record(workspace).read_bytes())
    except FileNotFoundError:
        return {}
    return {
        name: Link(target, is_folder, entry and Entry(entry[0], problem=entry[1]))
        for name, (target, is_folder, entry) in record.items()
    }


def _write_links(workspace: Path, links: Mapping[str, Link]) -> None:
    record = {
        name: (link.target, link.is_folder, link.entry and (link.entry.digest, link.entry.problem))
        for name, link in links.items()
    }
    partial = _record(workspace).with_suffix(".partial")
    with explained(workspace):
        partial.write_text(json.dumps(record))
        partial.replace(_record(workspace))


def _record(workspace: Path) -> Path:
    return workspace.with_name(f"{_RECORD}-{workspace.name}.json")


def _uncopied(
    workspace: Path, origin: Path, manifest: Manifest, missing: dict[str, str]
) -> Iterator[tuple[str, Entry | None]]:
    for name, entry in sorted(manifest.items()):
        if not entry.problem:
            continue
        if not (name.endswith("/") and (workspace / name).is_dir()):
            yield name, entry
            continue
        # Some of this folder was copied, so the rest is linked one by one.
        listing = _listing(origin / name, MAX_LINKS_IN_FOLDER + 1)
        if len(listing) > MAX_LINKS_IN_FOLDER:
            missing[name] = (
                f"holds more than {MAX_LINKS_IN_FOLDER:,} entries, and the fork sees only that many"
            )
        for base in listing[:MAX_LINKS_IN_FOLDER]:
            inner = names.child(name, base)
            if not rules.is_ignored(base) and inner not in manifest and inner + "/" not in manifest:
                yield inner, None
    for folder in (names.ROOT, *(name for name in manifest if name.endswith("/"))):
        for name in (names.child(folder, base) for base in _SHARED):
            if os.path.lexists(origin / name):
                yield name, None


def _link(path: Path, source: Path) -> str:
    # Resolved, so that a fork of a fork does not depend on the fork between them.
    target = os.path.realpath(source)
    path.symlink_to(target, target_is_directory=os.path.isdir(target))  # noqa: PTH112
    return target


def _can_link(workspace: Path) -> bool:
    probe = workspace / _RECORD
    try:
        probe.symlink_to(workspace)
    except OSError:
        return False
    probe.unlink()
    return True


def _listing(folder: Path, limit: int) -> list[str]:
    try:
        return names.list_folder(folder, limit)
    except OSError:
        return []
