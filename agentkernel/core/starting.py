"""The two ways in which a run begins: from a task, or from part of another run."""

import json
import operator
import os
import shutil
from dataclasses import replace
from typing import Any

from agentkernel.core.checks import workspace_folder
from agentkernel.core.driver import Driver
from agentkernel.core.errors import UsageError
from agentkernel.core.journal import Journal
from agentkernel.core.secrets import redact, remember_environment, remember_variables
from agentkernel.core.store.chunks import digest
from agentkernel.core.store.snapshots import left_out
from agentkernel.core.store.store import RunRecord, open_store, store_folder
from agentkernel.core.text import well_formed


def start(
    driver: Driver,
    task: str,
    *,
    namespace: dict[str, Any] | None,
    workspace: str | os.PathLike[str] | None,
    seed: int | None,
    name: str | None,
    reuse: bool,
) -> Journal:
    if namespace is not None and not isinstance(namespace, dict):
        raise UsageError(f"namespace must be a dict of variables, not a {type(namespace).__name__}.")
    folder = workspace_folder(workspace)
    remember_environment(folder)
    seed, settings = _checked_seed(seed), driver.settings()
    store = open_store(store_folder(folder))
    world = driver.worlds.live(store, folder, namespace)
    remember_variables(world.namespace)
    task = well_formed(redact(task))
    record = RunRecord(task, settings, str(folder), _key(task, settings, str(folder), seed, name), name, seed)
    journal = Journal(store, record, driver, home=world.namespace, reuse=reuse)
    journal.opened = world
    world.admit(task)
    with journal.visit():
        step = journal.loop.on_user_input("start", task, {})
        journal.append(replace(step, changes=tuple(left_out(journal.snapshot))))
    return journal


def fork(
    parent: Journal,
    at: int | None,
    *,
    hint: str | None,
    content: Any,
    model: Any,
    seed: int | None,
    name: str | None,
    reuse: bool,
    sampling: Any = None,
) -> Journal:
    at = _checked_position(parent, at)
    parent.require_trust()
    driver = parent.driver if model is None else parent.driver.with_model(model)
    driver = driver if sampling is None else driver.with_sampling(sampling)
    if not driver.worlds.snapshots:
        raise UsageError("This run has no snapshots to fork from. Start it without snapshots=False.")
    old, settings = parent.record, driver.settings()
    seed = old.seed if seed is None else _checked_seed(seed)
    key = _key(old.reuse_key, at, hint, content, settings, seed, name)
    task = well_formed(redact(content)) if at == 0 and isinstance(content, str) else old.task
    record = RunRecord(
        task, settings, old.workspace, key, name, seed, old.id, at, old.family or old.id, old.trial
    )
    journal = Journal(parent.store, record, driver, home=parent.home, reuse=reuse)
    shared = at + 1 if content is None else at
    journal.inherit(parent.steps[:shared], parent.ids[:shared])
    with parent.store.lease(record.id):
        parent.store.get(old.id, "head")  # a deleted run's steps may be gone
        try:
            journal.open(parent.steps[at].after)
            if isinstance(content, str) and journal.world.confined:
                journal.world.admit(content)
                journal.take_snapshot()
            if content is None:
                journal.register()
            else:
                journal.append(journal.loop.revise(parent.steps[at], content))
        except BaseException:
            shutil.rmtree(parent.store.fork_root(record.id), ignore_errors=True)
            raise
    return journal


def _checked_position(parent: Journal, at: Any) -> int:
    count = len(parent.steps)
    if at is None:
        return count - 1
    if isinstance(at, bool) or not hasattr(at, "__index__") or not 0 <= at < count:
        raise UsageError(f"at={at!r} is out of range: this run has steps 0 to {count - 1}. See run.steps.")
    return operator.index(at)


def _checked_seed(seed: Any) -> int | None:
    if seed is not None and not (hasattr(seed, "__index__") and 0 <= seed < 2**63):
        raise UsageError(f"seed must be a whole number from 0 to 2**63 - 1, not {seed!r}.")
    return None if seed is None else operator.index(seed)


def _key(*parts: Any) -> str:
    return digest(json.dumps(parts, sort_keys=True, default=str).encode())
