"""Which git commands go ahead without a person. The scripts are only read, never run."""

import pytest

from agentkernel.core.store.store import open_store
from agentkernel.safety.code import Judge, shell
from agentkernel.world.files import Files

OURS, OTHERS = "http://intranet.example/code/app.git", "https://elsewhere.test/app.git"
NEW = f"git clone {OURS} new"


def repository(folder, url, more=""):
    (folder / ".git").mkdir(parents=True)
    (folder / ".git/config").write_text(f'[core]\n\tbare = false\n[remote "origin"]\n\turl = {url}\n{more}')


@pytest.fixture
def level(tmp_path):
    """The workspace is itself the user's repository, which is where a stray command would land."""
    workspace = tmp_path / "work"
    repository(workspace, OTHERS)
    repository(workspace / "app", OURS)
    repository(workspace / "mixed", OURS, f'[remote "other"]\n\turl = {OTHERS}\n')
    repository(workspace / "diverted", OURS, f"\tpushurl = {OTHERS}\n")
    repository(workspace / "tracking", OURS, f'[branch "main"]\n\tremote = {OTHERS}\n')
    repository(workspace / "app/vendored", OTHERS)
    repository(tmp_path / "parents", OURS)
    (workspace / "app/src").mkdir()
    (workspace / "linked").mkdir()
    (workspace / "linked/.git").symlink_to(tmp_path / "parents/.git")
    store = open_store(tmp_path / "store")
    judge = Judge(Files(workspace, store.chunks, store=store.folder), lambda _: False, dict)

    def level(script, stops=True, environment=None):
        return judge.worst(shell.read(script, str(workspace), environment or {}, stops=stops)).level

    return level


def test_work_in_a_simulated_companys_clone_needs_nobody(level):
    for script in [
        f"git clone -q --depth 1 {OURS} new",
        f"{NEW} && cd new/ && git switch -c fix && echo 2 > VERSION && git commit -am Fix && git push",
        f"{NEW}\ncd new\ngit checkout -b fix\ngit push -u origin fix",
        f"{NEW}\ngit -C new push origin HEAD:fix",
        'cd app && git add -A\ngit commit -m "$(date)"\ngit push origin fix 2>&1',
        f"cd app/src; git config user.name Sam; git pull --rebase {OURS} main",
    ]:
        assert level(script) == "effort", script


def test_git_that_could_reach_anything_else_still_waits(level):
    for script in [
        "git push",
        f"git push {OURS} main",
        f"git clone {OTHERS} new",
        "git clone http://intranet.example.elsewhere.test/app.git new",
        "git clone http://intranet.example@elsewhere.test/app.git new",
        f"git clone {OURS} ../new",
        f"git clone {OURS} .git/new",
        f"git clone --template=here {OURS} new",
        *(f"git -C {name} push" for name in ("mixed", "diverted", "tracking", "app/vendored", "linked")),
        *(
            f"cd app && {command}"
            for command in (
                f"git push {OTHERS}",
                f"git push --repo={OTHERS}",
                "git push $(cat remote)",
                f"git remote set-url origin {OTHERS} && git push",
                f"git config remote.origin.url {OTHERS}",
                "git config --global user.name Sam",
                f"git -c remote.origin.url={OTHERS} push",
                "git rebase --exec make main",
                "git clean -fd",
                "GIT_DIR=../.git git push",
                "cd .. && git push",
            )
        ),
    ]:
        assert level(script) == "irreversible", script
    assert level("git -C app push", environment={"GIT_DIR": ".git"}) == "irreversible"


def test_so_does_git_after_a_cd_or_a_clone_that_may_have_failed(level):
    for script in [
        f"{NEW} && cd new\ngit push",
        f"git clone {OURS} && cd app\ngit push",
        f"{NEW} && cd new\nrm -r build",
        f"mkdir new; {NEW} || true; cd new; git push",
        f"set +e; {NEW}; cd new; git push",
        f"sh -c '{NEW}; cd new; git push'",
        "cd app & git push",
        "cd app || git push",
        "cd app\ncd .. && ls 2>&1 | head\ngit push",
    ]:
        assert level(script) == "irreversible", script
    assert level(f"{NEW}; cd new; git push", stops=False) == "irreversible"
