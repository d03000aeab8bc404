import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import agentkernel as ak
from agentkernel.core.store.database import FORMAT_VERSION

KILLED = """
import os, sqlite3, sys
import agentkernel as ak
connect = sqlite3.connect
def watched(*args, **options):
    connection = connect(*args, **options)
    connection.set_trace_callback(lambda sql: sql.startswith(sys.argv[1]) and os._exit(9))
    return connection
sqlite3.connect = watched
ak.runs()
"""


def version():
    with closing(sqlite3.connect(".agentkernel/store.db")) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


@pytest.mark.parametrize("statement", ["CREATE TABLE features", "COMMIT"])
def test_a_migration_that_is_killed_is_made_again(statement):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"))
    assert subprocess.run([sys.executable, "-c", KILLED, statement], check=False).returncode == 9
    assert version() == 1
    ak.collect()
    assert version() == FORMAT_VERSION
    with pytest.warns(match="no copy"):
        assert len(ak.load(ak.runs().id[0], trust=True).namespace["large"]) == 20_000
