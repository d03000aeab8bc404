"""Files and folders. A person has the best access that the item, or any folder above it, gives them."""

import builtins
import tempfile
from functools import lru_cache
from pathlib import Path
from typing import get_args

from agentkernel.workplace.company import checks
from agentkernel.workplace.company.errors import ServiceError
from agentkernel.workplace.company.records import Access, Item
from agentkernel.workplace.company.services.base import Service, operation


class Drive(Service):
    name = "drive"

    @operation
    def access(self, path: str) -> Access:
        items = self._lineage(checks.path(path))
        if self._me.is_among(item.owner for item in items):
            return "edit"
        given = {access for item in items for who, access in item.shared.items() if self._me.is_among([who])}
        return "edit" if "edit" in given else "view" if given else "none"

    @operation
    def exists(self, path: str) -> bool:
        item = self._state.get(Item, checks.path(path))
        return item is not None and self._shows(item)

    @operation
    def get(self, path: str) -> Item:
        item = self._state.get(Item, path := checks.path(path))
        if item is None or not self._shows(item):
            raise checks.missing("file or folder", path, (item.path for item in self.walk()))
        return item

    @operation
    def list(self, folder: str = "") -> list[Item]:
        """List a folder's items, with folders first."""
        prefix = self._prefix(folder)
        inside = [item for item in self._state.all(Item, prefix) if "/" not in item.path[len(prefix) :]]
        return sorted(filter(self._shows, inside), key=lambda item: not item.is_folder)

    @operation
    def walk(self, folder: str = "") -> builtins.list[Item]:
        """The files at any depth."""
        items = self._state.all(Item, self._prefix(folder))
        return [item for item in items if not item.is_folder and self._shows(item)]

    @operation
    def download(self, path: str) -> bytes:
        item = self.get(path)
        if item.digest is None:
            raise ServiceError(f"{item.path} is a folder.")
        return self._state.files[item.digest]

    def text(self, path: str) -> str:
        """A document as Markdown, or a text file as it is."""
        from agentkernel.world.documents import DocumentError

        item, data = self.get(path), self.download(path)
        try:
            return _text_of(data, Path(item.name).suffix)
        except DocumentError as error:
            raise ServiceError(f"{item.name} has no preview: it {error.cause}", 415) from None

    @operation
    def upload(self, path: str, data: bytes | str) -> Item:
        """Store a file, making folders as needed. An existing file gets a new version."""
        data, path = checks.content(data, "The file"), checks.path(path)
        stored = {"digest": self._state.keep(data), "size": len(data)}
        if not self.exists(path):
            return self._state.put(self._new(path), **stored)
        item = self._editable(path)
        if item.is_folder:
            raise ServiceError(f"{item.path} is a folder. Add the file's name to the path.", 409)
        by = self._me.login
        return self._state.put(item, **stored, version=item.version + 1, modified=self._now, modified_by=by)

    @operation
    def make_folder(self, path: str) -> Item:
        return self._state.put(self._new(checks.path(path)))

    @operation
    def move(self, path: str, to: str) -> Item:
        """Move or rename. `to` is the new path, or a folder to move it into."""
        item, to = self._editable(path), checks.path(to, "New path")
        if to.casefold() != item.path.casefold() and (not to or (self.exists(to) and self.get(to).is_folder)):
            to = f"{to}/{item.name}".lstrip("/")
        if to.casefold().startswith(f"{item.path.casefold()}/"):
            raise ServiceError("A folder cannot be moved into itself.")
        moved = [item, *self._state.all(Item, f"{item.path}/")]
        self.delete(item.path)
        to = self._new(to).path
        for each in moved:
            self._state.put(each, path=checks.path(to + each.path[len(item.path) :]))
        return item.model_copy(update={"path": to})

    @operation
    def delete(self, path: str) -> None:
        """Delete a file, or a folder with all that is in it."""
        item = self._editable(path)
        if item.is_folder and "/" not in item.path and not self._me.is_among([item.owner]):
            raise ServiceError(
                f"Only its owner, {item.owner}, may move or delete the folder {item.path}.", 403
            )
        for each in [item, *self._state.all(Item, f"{item.path}/")]:
            self._state.remove(each.address)

    @operation
    def share(self, path: str, who: str, access: Access = "view") -> Item:
        """Set someone's access.

        "none" takes back a share of this item, but not one that a folder above gives.
        """
        item, access = self._editable(path), checks.choice(access, "Access", get_args(Access))
        if not (audience := self._audience(who)):
            raise ServiceError("Name a person or a group to share with.")
        shared = item.shared | dict.fromkeys(audience, access)
        return self._state.put(
            item, shared={name: given for name, given in shared.items() if given != "none"}
        )

    def _lineage(self, path: str) -> builtins.list[Item]:
        names = path.split("/")
        found = (self._state.get(Item, "/".join(names[: depth + 1])) for depth in range(len(names)))
        return [item for item in found if item]

    def _shows(self, item: Item) -> bool:
        """Whether an item is listed. A closed folder is, if it leads to something that is open."""
        inside = self._state.all(Item, f"{item.path}/") if item.is_folder else []
        return any(self.access(each.path) != "none" for each in [item, *inside])

    def _prefix(self, folder: str) -> str:
        if not checks.path(folder):
            return ""
        if not (item := self.get(folder)).is_folder:
            raise ServiceError(f"{item.path} is a file, not a folder.")
        return f"{item.path}/"

    def _editable(self, path: str) -> Item:
        item = self.get(path)
        if self.access(item.path) != "edit":
            raise ServiceError(f"You may not change {item.path}. Its owner is {item.owner}.", 403)
        return item

    def _new(self, path: str) -> Item:
        """Make an item's parent folders, and return the item unstored."""
        folder, _, name = path.rpartition("/")
        if not name:
            raise ServiceError("The name cannot be blank.")
        parent = (self._state.get(Item, folder) or self.make_folder(folder)) if folder else None
        if parent and self.access(parent.path) != "edit":
            raise ServiceError("You may not add to that folder.", 403)
        if parent and not parent.is_folder:
            raise ServiceError(f"{parent.path} is a file, not a folder.", 409)
        if self._state.get(Item, path):
            raise ServiceError(f"The name {path} is taken.", 409)
        path, login = f"{parent.path}/{name}" if parent else name, self._me.login
        return Item(path=path, owner=login, modified=self._now, modified_by=login)


@lru_cache(maxsize=32)  # agents and checkpoints read the same few documents again and again
def _text_of(data: bytes, suffix: str) -> str:
    from agentkernel.world.documents.reading import convert

    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, f"file{suffix if suffix[1:].isalnum() else ''}")).write_bytes(data)
        return convert(copy).text
