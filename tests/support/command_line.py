"""The `agentkernel` command, in a real process or, which is quicker, in this one."""

import json
import os
import subprocess
import sys
from pathlib import Path

from agentkernel.cli import run_command
from tests.support.scripts import DONE, block, plan

COMMAND = [sys.executable, "-m", "agentkernel"]


def command(*words, input=b"", **environment):
    done = subprocess.run([*COMMAND, *words], input=input, capture_output=True, env=os.environ | environment)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def as_json(*words, **options):
    """All of standard output has to be one JSON value, which repeats the exit code."""
    code, out, err = command(*words, "--json", **options)
    data = json.loads(out)
    assert data["exit_code"] == code, err
    return data


def called(*words):
    """What --json prints, with the `text` and the `note`. A --team file is forgotten afterwards."""
    search_path = list(sys.path)
    files = [Path(word.rpartition(":")[0]).stem for word in words if ".py:" in word]
    imported = set(files) - set(sys.modules)
    try:
        outcome = run_command(words)
    finally:
        sys.path[:] = search_path
        for name in imported:
            sys.modules.pop(name, None)
    data = json.loads(json.dumps(outcome.data))
    return {"exit_code": outcome.code, "text": outcome.text, "note": outcome.note, **data}


def team_replies(code, answer):
    """For a `ChatServer`: the four replies of the smallest task."""
    return [plan(), block(code), DONE, answer]


def write_team(path, code, answer="It ran.", **options):
    """A file for --team, whose `team` has a scripted model."""
    replies = {"plan": plan(), "code": block(code), "progress": DONE, "answer": answer}
    path.write_text(
        f"import agentkernel as ak\nprint('noise on import')\nreplies = {replies!r}\n"
        f"team = ak.Team(ak.Scripted(lambda request: replies[request.purpose]), **{options!r})\n"
    )
    return f"{path}:team"
