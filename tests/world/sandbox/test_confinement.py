"""What code can reach under the real bubblewrap. Everything that it tries is set up here."""

import os
import socket
import sys

import pytest

import agentkernel as ak

KEY = "a-made-up-key-0123456789"
HIDDEN = [".env", "conf/credentials.json", "conf/notes.txt", ".agentkernel/store.db", ".git/config"]
READ_ONLY = ["helpers.py", "lib/more.py", ".git/hooks/pre-commit", "env/pyvenv.cfg", "mine.ipynb"]
TRY = """
import os
def can(do, *arguments):
    try:
        do(*arguments)
    except OSError:
        return False
    return True
"""


@pytest.fixture(scope="module")
def session(open_session, tmp_path_factory):
    top = tmp_path_factory.mktemp("top")
    for name in [*HIDDEN, *READ_ONLY, "data.txt", "../outside.txt", "../shown/data.txt"]:
        if "store" not in name:
            (path := top / "work" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(KEY if "notes" in name or "config" in name else "text")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOME_TOKEN", KEY)
        session = open_session(top / "work", sandbox=ak.Sandbox(read=top / "shown"))
        session.do(TRY)
        yield session


def allowed(session, paths, mode):
    return session.output(f"print([path for path in {paths} if can(open, path, {mode!r})])")


def test_it_reads_only_the_workspace_and_what_it_is_shown(session):
    readable = ["data.txt", "../shown/data.txt", *READ_ONLY]
    assert allowed(session, [*HIDDEN, "../outside.txt", __file__, *readable], "rb") == str(readable)


def test_it_writes_only_ordinary_files_in_the_workspace(session):
    others = ["../shown/new", ".agentkernel/new", ".git/hooks/new", "env/new", f"{sys.prefix}/new", "/new"]
    assert allowed(session, [*HIDDEN, *READ_ONLY, *others, "data.txt"], "a") == "['data.txt']"
    assert session.output(
        "print([can(os.rename, n, 'moved') for n in ('conf', '.git', '.agentkernel')])"
    ) == ("[False, False, False]")
    session.do("can(open, '../beside.txt', 'w')")
    assert not (session.workspace.parent / "beside.txt").exists()


def test_no_key_is_in_any_environment(session):
    code = "import glob\nprint([b'made-up' in open(p, 'rb').read() for p in glob.glob('/proc/[0-9]*/environ')"
    assert set(session.output(code + " if can(open, p)])").strip("[]").split(", ")) == {"False"}


def test_new_code_is_set_aside_and_comes_back_for_the_sandbox(session):
    step = session.do(
        "open('made.py', 'w').write('x = 7'); os.makedirs('sub/.git'); os.symlink('data.txt', 'link')\n"
        "os.mkdir('shut'); open('shut/__init__.py', 'w').close(); os.chmod('shut', 0o111)"
    )
    assert step.ok
    assert "*.untrusted: link, made.py, shut/__init__.py, sub/.git]" in step.content
    assert session.output("import made; print(made.x)") == "7"
    for name in ("link", "made.py", "shut/__init__.py", "sub/.git"):
        assert not os.path.lexists(session.workspace / name)
        assert os.path.lexists(session.workspace / f"{name}.untrusted")


def test_files_that_the_user_saves_later_are_protected_too(session):
    (session.workspace / "draft").write_text("new")
    (session.workspace / "draft").replace(session.workspace / "helpers.py")
    (session.workspace / "later.env").write_text("text")
    assert allowed(session, ["helpers.py", "later.env"], "a") == "[]"


def test_network_and_code_are_for_those_who_ask(session, open_session, tmp_path):
    (tmp_path / "helpers.py").touch()
    asked = open_session(tmp_path, sandbox=ak.Sandbox(network=True, edit_code=True))
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"{TRY}import socket\nprint(can(socket.create_connection, {server.getsockname()}))"
        assert (session.output(code), asked.output(code)) == ("False", "True")
    assert allowed(asked, ["helpers.py", "new.py"], "w") == "['helpers.py', 'new.py']"
    assert (tmp_path / "new.py").exists()
