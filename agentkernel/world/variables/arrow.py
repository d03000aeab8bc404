"""Recipes for Arrow columns, which hold pandas 3's strings. Imported only once a namespace holds one."""

from typing import Any

import pyarrow as pa

from agentkernel.core.store.chunks import digest
from agentkernel.world.variables.blobs import INLINE_BYTES, Blobs, canonical, inline_buffer, read_into
from agentkernel.world.variables.recipe import Kind, Recipe, check_size


def column_recipe(column: Any, blobs: Blobs) -> Recipe:
    """For a `ChunkedArray`. Its digest ignores how it is cut up, and the bytes beneath its nulls."""
    check_size(size := column.nbytes)
    layout: list[Any] = [str(column.type)]
    pieces = []
    for piece in column.chunks:
        is_slice = piece.get_total_buffer_size() > piece.nbytes * 1.1 + 64
        call, args = (pa.concat_arrays([piece]) if is_slice else piece).__reduce__()
        pieces.append(Recipe(call, _with_blobs(args, blobs, layout)))
    essence = (str(column.type), canonical(layout, lambda: _digest_values(column)))
    return Recipe(pa.chunked_array, (pieces, column.type), kind=Kind.FROZEN, essence=essence, size=size)


def _with_blobs(part: Any, blobs: Blobs, layout: list[Any]) -> Any:
    """Swap the buffers in Arrow's own reduce value for blobs, and add all that it holds to `layout`."""
    if isinstance(part, tuple | list):
        return type(part)(_with_blobs(item, blobs, layout) for item in part)
    if isinstance(part, pa.Buffer):
        blob = blobs.of(memoryview(part).cast("B") if part.size else b"", part.address)
        layout.append(blob.keys)
        return Recipe(
            make_buffer, (part.size, [inline_buffer(blob.data)] if part.size < INLINE_BYTES else blob)
        )
    layout.append(str(part))
    return part


def _digest_values(column: Any) -> str:
    if not len(column):
        return ""
    nulls = digest(column.is_null().to_numpy().tobytes()) if column.null_count else ""
    present = column.drop_null() if column.null_count else column
    if pa.types.is_boolean(column.type):
        present = present.cast(pa.uint8())  # the last byte of a bitmap ends in arbitrary bits
    stream = pa.BufferOutputStream()
    table = pa.table([pa.concat_arrays(present.chunks or [pa.array([], present.type)])], ["values"])
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table)
    return nulls + digest(memoryview(stream.getvalue()))


def make_buffer(size: int, blob: list[bytes | str]) -> Any:
    buffer = pa.allocate_buffer(size)
    if size:
        read_into(memoryview(buffer).cast("B"), [blob])
    return buffer
