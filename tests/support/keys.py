"""Made-up credentials, and a process that knows of no others."""

import random
import string
from pathlib import Path

import pytest

import agentkernel as ak
from agentkernel.core import secrets
from agentkernel.core.store.store import open_store, store_folder


def made_up(length, seed=0):
    return "".join(
        random.Random(seed * 1000 + length).choices(string.ascii_letters + string.digits, k=length)
    )


RANDOM = made_up(28)


@pytest.fixture(autouse=True)
def no_keys(monkeypatch, tmp_path):
    for name in ("_keys", "_short_keys", "_weak_passwords", "_guesses"):
        monkeypatch.setattr(secrets, name, type(getattr(secrets, name))())
    monkeypatch.setenv("HOME", str(tmp_path))


def everything_kept():
    """The bytes of the store in the working folder, and what its snapshots unpack to."""
    kept = [path.read_bytes() for path in Path(".agentkernel").rglob("*") if path.is_file()]
    store = open_store(store_folder(Path.cwd()))
    for key in {step.after for id in ak.runs().id for step in ak.load(id)}:
        for manifest in store.snapshots.load(key).values():
            kept.append(repr(manifest).encode())
            kept += (store.chunks.get(chunk) for entry in manifest.values() for chunk in entry.chunks)
    return b"".join(kept)
