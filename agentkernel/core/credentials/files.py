"""Finding and reading the files that people keep credentials in, such as `.env`."""

import io
import json
import netrc
import os
import re
import stat
import time
import tomllib
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from agentkernel.core.credentials import text, values

KEY_FILE = re.compile(
    r"\.env(rc|\.(?!example$|sample$|template$).+)?|.+\.env|[._]netrc"
    r"|\.(pgpass|pypirc|npmrc|git-credentials|my\.cnf|databrickscfg)"
    r"|(credentials|kaggle|client_secret.*)\.json|\.?secrets\.(toml|json|ya?ml)",
    re.IGNORECASE,
)
_AT_HOME = (
    ".aws/credentials",
    ".cache/huggingface/token",
    ".config/gcloud/application_default_credentials.json",
    ".config/gh/hosts.yml",
    ".config/kaggle/kaggle.json",
    ".dbt/profiles.yml",
    ".docker/config.json",
    ".kaggle/kaggle.json",
    ".snowflake/connections.toml",
    ".streamlit/secrets.toml",
)
_SKIPPED_FOLDERS = {".agentkernel", ".git", ".venv", "venv", "node_modules", "__pycache__"}
_MAX_FOLDERS = 100
_MAX_LISTED = 2000
_MAX_BYTES = 256_000

Settings = tuple[tuple[str, str], ...]


def settings_near(workspace: Path) -> Iterator[Settings]:
    """The names and values in each key file in the workspace, above it, and at home."""
    for path in _paths(workspace):
        with suppress(OSError):
            status = os.stat(path)  # noqa: PTH116 - pathlib would double the cost of a visit
            if stat.S_ISREG(status.st_mode) and status.st_size <= _MAX_BYTES:
                yield _read(path, _version(status))


def _paths(workspace: Path) -> Iterator[str]:
    home = os.path.expanduser("~")  # noqa: PTH111 - unlike Path.home(), it never raises
    yield from (f"{home}/{name}" for name in _AT_HOME)
    for folder in {home, *map(str, workspace.parents)}:
        yield from _listing(folder)[0]
    queue = deque([str(workspace)])
    for _ in range(_MAX_FOLDERS):
        if queue:
            files, folders = _listing(queue.popleft())
            yield from files
            queue += folders


def _version(status: os.stat_result) -> object:
    """Changes when the file does. A very recent one could change again within a tick of the clock."""
    is_recent = abs(time.time() - status.st_mtime) < 0.05
    return object() if is_recent else (status.st_mtime_ns, status.st_ctime_ns, status.st_size)


def _listing(folder: str) -> tuple[list[str], list[str]]:
    try:
        return _list(folder, _version(os.stat(folder)))  # noqa: PTH116
    except OSError:
        return [], []


@lru_cache(4 * _MAX_FOLDERS)
def _list(folder: str, _version: object) -> tuple[list[str], list[str]]:
    """The key files and the folders in a folder."""
    with os.scandir(folder) as scan:
        entries = sorted(islice(scan, _MAX_LISTED), key=lambda entry: entry.name)
    files = [entry.path for entry in entries if KEY_FILE.fullmatch(entry.name)]
    if len(entries) == _MAX_LISTED:
        files.append(f"{folder}/.env")
    if folder.endswith(".aws"):
        files.append(f"{folder}/credentials")
    folders = [e.path for e in entries if e.name not in _SKIPPED_FOLDERS and e.is_dir(follow_symlinks=False)]
    return files, folders[:_MAX_FOLDERS]


@lru_cache(128)
def _read(path: str, _version: object) -> Settings:
    file = Path(path)
    content = file.read_text("utf-8-sig", errors="replace")
    try:
        return tuple(_parse(file, content))
    except (ValueError, RecursionError, netrc.NetrcParseError):  # a broken file holds keys all the same
        return (*text.entries(content), ("", content))


def _parse(file: Path, content: str) -> Iterator[tuple[str, str]]:
    name = file.name.lower()
    if file.suffix in (".json", ".toml"):
        data = json.loads(content) if file.suffix == ".json" else tomllib.loads(content)
        yield from values.texts("", data, of_large=True)
    elif ".env" in name:
        from dotenv.parser import parse_stream  # dotenv_values would log each line that it cannot parse

        yield from (
            (line.key, line.value) for line in parse_stream(io.StringIO(content)) if line.key and line.value
        )
    elif name.endswith("netrc"):
        yield from (("password", password) for _, _, password in netrc.netrc(str(file)).hosts.values())
    elif name == ".pgpass":
        for user, password in re.findall(r"(?m)^(?!#)(?:[^:\n]*:){3}([^:\n]*):(.+)$", content):
            for spelling in {password, re.sub(r"\\(.)", r"\1", password)}:
                yield f"{user}:password", spelling
    elif name in ("token", ".git-credentials"):
        yield from (("token", line) for line in content.split())
    else:
        yield from text.entries(content)
