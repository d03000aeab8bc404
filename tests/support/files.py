"""Making, snapshotting and comparing folders."""

from agentkernel.core.store.chunks import Chunks
from agentkernel.core.store.database import Database
from agentkernel.world.files import Files


def files_in(workspace, store=None, **options):
    store = store or workspace / ".agentkernel"
    return Files(workspace, Chunks(Database(store)), store=store, **options)


def write(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def changed(before, after):
    digests = [{(name, entry.digest) for name, entry in side.items()} for side in (before, after)]
    return {name for name, _ in digests[0] ^ digests[1]}


def on_disk(folder):
    def state(path):
        if path.is_symlink():
            return path.readlink()
        return path.stat().st_mode, path.is_file() and path.read_bytes()

    paths = (path for path in folder.rglob("*") if ".agentkernel" not in path.relative_to(folder).parts)
    return {path.relative_to(folder).as_posix(): state(path) for path in paths}
