from contextlib import ExitStack

import pytest

import agentkernel as ak
from agentkernel.core.errors import SetupError
from agentkernel.world.sandbox import bubblewrap
from tests.support.scripts import Script, block


class Session:
    """One run, and so one kernel, that takes each snippet as a follow-up."""

    def __init__(self, workspace, namespace=None, task="Do it", sandbox=True, timeout=60):
        self.script = Script()
        self.namespace = {} if namespace is None else namespace
        self.workspace = workspace
        self.terminal = ak.ComputerTerminal(timeout)
        self.team = self.script.team(
            agents=["Coder", self.terminal], sandbox=sandbox, ask="never", max_retries=0
        )
        self.run = self.team.start(task, namespace=self.namespace, workspace=workspace)

    def do(self, code, saying="Go on", run=None):
        """Returns the step that ran `code`."""
        run = run or self.run
        self.script.replies["code"] = block(code)
        first = len(run)
        run.say(saying)
        while not (steps := [step for step in list(run)[first:] if step.agent == "ComputerTerminal"]):
            assert run.step().status == "ready", run.reason
        return steps[0]

    def output(self, code, **options):
        step = self.do(code, **options)
        assert step.ok, step.content
        return step.content.partition("\n[")[0]


@pytest.fixture(scope="module")
def open_session(tmp_path_factory):
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.delenv("AGENTKERNEL_HOME", raising=False)
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.getbasetemp() / "config"))

        def open_(workspace=None, **options):
            if not getattr(options.get("sandbox"), "kernel", None):
                try:
                    bubblewrap.program()
                except SetupError as error:
                    pytest.skip(str(error))
            session = Session(workspace or tmp_path_factory.mktemp("workspace"), **options)
            stack.callback(session.run.close)
            return session

        yield open_
