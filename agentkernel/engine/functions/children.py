"""`ctx.child` and `ctx.adopt`: running another driver, and taking over what it changed."""

import copy
from dataclasses import replace
from functools import partial

from agentkernel.core import checkout
from agentkernel.core.errors import UsageError
from agentkernel.core.run import Run, journal_of, run_of
from agentkernel.core.step import Step
from agentkernel.core.store.snapshots import USERS_PARTS, digest_of
from agentkernel.core.world import listing
from agentkernel.engine.children.child_run import ChildRun
from agentkernel.engine.children.journal import ChildJournal, IsolatedJournal
from agentkernel.engine.children.steps import CHILD
from agentkernel.engine.driver import Driver
from agentkernel.engine.functions.run import FunctionRun
from agentkernel.engine.options import AgentOptions
from agentkernel.engine.step_request import Program, StepRequest, key_of
from agentkernel.models.seeds import derived_seed
from agentkernel.world.sandbox import confined


def checked_driver(run: FunctionRun, driver: object, isolated: bool) -> Driver:
    """`driver`, in the parent's sandbox if there is one, and with the parent's other safeguards."""
    if not isinstance(driver, Driver):
        hint = " Call it to get one." if callable(driver) else ""
        raise UsageError(f"ctx.child takes a driver, such as an ak.Team, not {driver!r}.{hint}")
    if isolated and not run.driver.worlds.snapshots:
        raise UsageError("An isolated child starts from a snapshot, and this run has snapshots=False.")
    own, outer = getattr(driver, "sandbox", None), run.driver.sandbox
    if own and not outer:
        raise UsageError("The child has a sandbox, so the driver that runs it needs one too: sandbox=True.")
    driver = _with_safeguards(driver, run.driver)
    if run.driver.sampling and driver.sampling is None:
        driver = copy.copy(driver)
        driver.sampling = run.driver.sampling  # unchecked, as some of the roles may be the parent's alone
    return confined(driver, outer) if outer else driver


def _with_safeguards(driver: Driver, parent: AgentOptions) -> Driver:
    """A child that has no `ask` or `share` of its own takes its parent's. It is never told not to ask."""
    if not isinstance(driver, AgentOptions):
        return driver
    driver = copy.copy(driver)
    if driver.ask == "risky" and parent.ask != "never":
        driver.ask = parent.ask
    if driver.share.max_cells is None:
        driver.share = parent.share
    return driver


def child(run: FunctionRun, driver: Driver, task: str, isolated: bool) -> Program[Run]:
    name, record = str(len(run.state.children) + 1), run.journal.record
    # Each child has its own seed, or two with one task would do the same.
    seed = derived_seed(record.id if record.seed is None else record.seed, name)
    if name not in run.children or not run.children[name].journal.steps:
        journal = (IsolatedJournal if isolated else ChildJournal)(run, name, driver, task, seed)
        run.children[name] = ChildRun(run, journal, CHILD)

    def revise(step: Step, content: object) -> Step:
        return run.child(name).revise(step, content)

    start = partial(run.children[name].instruct, run.speaker, task)
    yield StepRequest("task", run.speaker, start, key_of(task, isolated, _kind(driver)), revise)
    steps = run.state.children[name]
    while not steps.has_ended:
        run.mark_messages_read()
        yield StepRequest("child", run.speaker, lambda: run.child(name).next_step(), revise=revise)
    # Its world is opened from its last snapshot, so that the function finds the same when it is run again.
    finished = IsolatedJournal(run, name, driver, steps.steps[0].content, seed)
    finished.catch_up(steps)
    return run_of(finished)


def _kind(driver: Driver) -> list[str | None]:
    """What decides which steps a driver can read. Its models and limits may differ in a fork."""
    settings = driver.settings()
    return [settings.get("driver"), settings.get("name")]


def adopt(run: FunctionRun, child: Run) -> Program[Step]:
    journal = journal_of(child)
    if not (isinstance(journal, ChildJournal) and journal.parent is run):
        raise UsageError("ctx.adopt takes a run that ctx.child gave.")
    return (yield StepRequest("adopt", run.speaker, partial(_adopt, run, journal), key_of(journal.name)))


def _adopt(run: FunctionRun, child: ChildJournal) -> Step:
    journal, store = run.journal, run.journal.store
    # Paths in the child's copy of a variable were changed, so what it began with is read from the parent.
    began = store.snapshots.load(journal.steps[run.state.children[child.name].positions[0]].after)
    changes = [each for step in child.steps if step.before for each in step.changes]
    names = {(each.what, each.name) for each in changes if each.what in USERS_PARTS}
    moves = {
        (what, name): checkout.Move(child.steps[-1].after, {digest_of(began.get(what, {}).get(name))})
        for what, name in names
    }
    with journal.action("adopt", run.speaker) as before:
        now = journal.take_snapshot()
        needed, conflicts, problems = checkout.classify_moves(store, moves, now)
        moves = checkout.moves_avoiding(store, needed, conflicts)
        problems |= dict.fromkeys(needed.keys() - moves.keys(), "has been changed here meanwhile")
        problems |= checkout.apply(store, journal.world, moves, now)
    journal.disown_all_but(before, moves)
    taken = sorted(moves.keys() - problems.keys())
    lines = [f"Took over from child {child.name}: {listing(taken) or 'nothing'}."]
    lines += [f"Left out: {listing([name])}, which {problem}." for name, problem in sorted(problems.items())]
    made = [name for what, name in taken if what == "variable" and name not in now.get(what, {})]
    data = {"wrote": [name for what, name in taken if what == "file"], "made": made, "adopted": child.name}
    return replace(Step("adopt", run.speaker, "\n".join(lines), not problems, details=data), before=before)
