"""Encodings that store a chunk in about the size of what is new in it.

Content-defined chunking gives each chunk *features*, which survive when bytes are inserted or removed.
Stored chunks that share features with a new one are its *bases*, and Zstandard compresses it against them.
Only `decompress` and `from_differences` are part of the format: the rest chooses what to store.
"""

import sys
from collections.abc import Sequence
from typing import Any

import xxhash

Buffer = bytes | bytearray | memoryview

_SMALL_BYTES = 1 << 18  # up to here, features lie closer together
_FEATURE_BYTES = 256
_WINDOW_LOG = 23  # a chunk with its bases
_MAX_DECODED_BYTES = 1 << _WINDOW_LOG
_BIAS = 32  # so that a byte holds the differences from -32 to 222
_ESCAPE = 255
_SAMPLE_BYTES = 1 << 12
_MIXER = 0x9E3779B97F4A7C15


def features(data: Buffer) -> list[int]:
    """Distinct hashes of the bytes before each content-defined cut, in order."""
    found = _hashes_at_cuts(data)
    if len(found) * _spacing(data) * 4 < len(data):
        # A column of a few wide values has too few patterns in the chunker's window. Narrow it to bytes.
        import numpy as np

        words = np.frombuffer(data, "<u8", len(data) // 8)
        found += _hashes_at_cuts(((words ^ words >> 32) * np.uint64(_MIXER) >> 56).astype(np.uint8).data)
    return found


def is_repetitive(data: Buffer, found: Sequence[int]) -> bool:
    """Whether `data` has far fewer features than its size suggests, and so may compress well alone."""
    return len(found) * _spacing(data) * 8 < len(data)


def compress(data: Buffer, bases: bytes) -> bytes:
    zstd = _zstd()
    parameter = zstd.CompressionParameter
    options = {
        parameter.compression_level: 1,
        parameter.window_log: _WINDOW_LOG,
        parameter.enable_long_distance_matching: 1,
    }
    return bytes(zstd.compress(data, options=options, zstd_dict=_prefix(bases)))


def decompress(delta: bytes, bases: bytes) -> bytes:
    """Raises `ValueError` if `delta` is damaged."""
    zstd = _zstd()
    try:
        return bytes(zstd.ZstdDecompressor(_prefix(bases)).decompress(delta, _MAX_DECODED_BYTES))
    except zstd.ZstdError as error:
        raise ValueError(error) from error


def to_differences(data: Buffer) -> tuple[int, Buffer]:
    """The width of the integers in `data` and a byte for each step between them, or else 0 and `data`.

    Dropping one string changes every later offset of an Arrow column, but only one of the steps.
    """
    import numpy as np

    middle = len(data) // 2 - _SAMPLE_BYTES // 2
    for width in (8, 4):
        head = len(data) % width  # a header, if there is one, comes first
        numbers = np.frombuffer(data, f"<u{width}", offset=head)
        sample = numbers[max(middle, 0) // width :][: _SAMPLE_BYTES // width]
        if np.count_nonzero(np.diff(sample) + _BIAS >= _ESCAPE) * 4 > len(sample):
            continue
        steps = np.diff(numbers, prepend=numbers.dtype.type(0)) + _BIAS
        escaped = steps[steps >= _ESCAPE].astype(numbers.dtype)
        if len(escaped) * 2 < len(steps):
            sizes = len(data).to_bytes(4, "little")
            narrow = np.minimum(steps, _ESCAPE).astype(np.uint8)
            return width, b"".join([sizes, data[:head], narrow.tobytes(), escaped.tobytes()])
    return 0, data


def from_differences(width: int, data: bytes) -> bytes:
    """The inverse of `to_differences`. Raises `ValueError` if `data` is damaged."""
    if not width:
        return data
    if width not in (4, 8):
        raise ValueError(width)
    import numpy as np

    count, head = divmod(int.from_bytes(data[:4], "little"), width)
    narrow = np.frombuffer(data, np.uint8, count, 4 + head)
    steps = narrow.astype(f"<u{width}")
    steps[narrow == _ESCAPE] = np.frombuffer(data, steps.dtype, offset=4 + head + count)
    steps -= _BIAS
    return data[4 : 4 + head] + np.cumsum(steps, out=steps).tobytes()


def _spacing(data: Buffer) -> int:
    return 512 if len(data) <= _SMALL_BYTES else 4096


def _hashes_at_cuts(data: Buffer) -> list[int]:
    from pyfastcdc import FastCDC

    # With no normalising and the least minimum, a cut hardly depends on the cut before it.
    chunker = FastCDC(_spacing(data), min_size=64, max_size=1 << 16, normalized_chunking=0)
    cuts = (piece.offset for piece in chunker.cut_buf(data))
    windows = (data[cut - _FEATURE_BYTES : cut] for cut in cuts if cut >= _FEATURE_BYTES)
    return list(dict.fromkeys(xxhash.xxh3_64_intdigest(window) >> 1 for window in windows))


def _prefix(bases: bytes) -> Any:
    return _zstd().ZstdDict(bases, is_raw=True).as_prefix if bases else None


def _zstd() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd
