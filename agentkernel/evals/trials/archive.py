"""A trial's run as bytes, on its way from the store that it was made in to the evaluation's.

The bytes are a zip file of JSON and of chunks. Neither side reads a chunk, so nothing is unpickled.
"""

import io
import json
import zipfile
from dataclasses import replace
from typing import Any

from agentkernel.core.step import Call, Change, Step
from agentkernel.core.store.encoding import Encoder
from agentkernel.core.store.store import RunRecord, Store

_INDEX = "run.json"


def pack(store: Store, run_id: str) -> bytes:
    steps = store.steps(run_id)
    state = {column: store.get(run_id, column) for column in ("snapshot", "acting")}
    index = {"record": store.record(run_id), "steps": steps, **state}
    snapshots = [state["snapshot"], *(key for step in steps for key in (step.before, step.after))]
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(_INDEX, json.dumps(index, default=vars), zipfile.ZIP_DEFLATED, 1)
        for key in store.snapshots.chunks_behind(snapshots):
            archive.writestr(key, store.chunks.get(key))
    return packed.getvalue()


def unpack(store: Store, packed: bytes, name: str) -> str:
    """Add the run to `store`, and return its id. Call it in a transaction, which holds off `collect`."""
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        index = json.loads(archive.read(_INDEX))
        # The trial's own store had the same limit, and its snapshots cannot be made again with less.
        for key in set(archive.namelist()) - {_INDEX}:
            store.database.space.check_room_for_step(archive.getinfo(key).file_size)
            store.chunks.put_all({key: archive.read(key)}, essential=True)
    record = RunRecord(**index["record"])
    store.add(replace(record, name=name, trial=record.id, workspace=str(store.trial_workspace(record.id))))
    encoder, head = Encoder(store.database, store.chunks), None
    for fields in index["steps"]:
        head = encoder.insert(_step(fields), head)
    store.set(record.id, head=head, snapshot=index["snapshot"], acting=index["acting"])
    return record.id


def _step(fields: dict[str, Any]) -> Step:
    calls = tuple(Call.from_data(call) for call in fields.pop("calls"))
    return Step(calls=calls, changes=tuple(Change(**change) for change in fields.pop("changes")), **fields)
