"""A three-way merge of one file's lines."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

Lines = list[bytes]

_MAX_PAIRS = 250_000  # of lines to compare; beyond it, difflib passes over those that keep recurring


class _Edit(NamedTuple):
    """`lines` take the place of the base's from `start` to `end`."""

    start: int
    end: int
    side: int
    lines: Lines


def merged(base: bytes, ours: bytes, theirs: bytes, names: tuple[str, str]) -> tuple[bytes, bool]:
    """The text, and whether it is free of conflicts. As in git, different edits that touch are one."""
    if any(b"\0" in data for data in (base, ours, theirs)):
        return b"Both sides changed this binary file.\n", False
    old = _lines(base)
    edits = sorted([*_edits(old, _lines(ours), 0), *_edits(old, _lines(theirs), 1)])
    result, done, is_clean = Lines(), 0, True
    for start, end, group in _touching(edits):
        first, second = (_applied(old, start, end, [e for e in group if e.side == side]) for side in (0, 1))
        result += old[done:start]
        if old[start:end] in (first, second) or first == second:
            result += second if first == old[start:end] else first
        else:
            result += _marked(first, second, names)
            is_clean = False
        done = end
    return b"".join([*result, *old[done:]]), is_clean


def _lines(data: bytes) -> Lines:
    """Split at line feeds only, unlike `splitlines`."""
    *whole, last = data.split(b"\n")
    return [line + b"\n" for line in whole] + [last] * bool(last)


def _edits(old: Lines, new: Lines, side: int) -> Iterator[_Edit]:
    head, tail = _in_common(old, new)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    matcher = SequenceMatcher(None, old, new, autojunk=len(old) * len(new) > _MAX_PAIRS)
    for kind, start, end, first, last in matcher.get_opcodes():
        if kind != "equal":
            yield _Edit(head + start, head + end, side, new[first:last])


def _in_common(one: Lines, other: Lines) -> tuple[int, int]:
    """How many lines both begin with, and how many of the rest both end with."""
    most = min(len(one), len(other))
    head = next((place for place in range(most) if one[place] != other[place]), most)
    return head, next((place for place in range(most - head) if one[~place] != other[~place]), most - head)


def _touching(edits: list[_Edit]) -> Iterator[tuple[int, int, list[_Edit]]]:
    group, end = list[_Edit](), 0
    for edit in edits:
        if group and edit.start > end:
            yield group[0].start, end, group
            group = []
        group.append(edit)
        end = max(end, edit.end)
    if group:
        yield group[0].start, end, group


def _applied(old: Lines, start: int, end: int, edits: list[_Edit]) -> Lines:
    lines = Lines()
    for edit in edits:
        lines += old[start : edit.start] + edit.lines
        start = edit.end
    return lines + old[start:end]


def _marked(first: Lines, second: Lines, names: tuple[str, str]) -> Lines:
    head, tail = _in_common(first, second)
    texts = (b"".join(lines[head : len(lines) - tail]) for lines in (first, second))
    ours, theirs = (text.removesuffix(b"\n") + b"\n" * bool(text) for text in texts)
    conflict = b"<<<<<<< %b\n%b=======\n%b>>>>>>> %b\n" % (names[0].encode(), ours, theirs, names[1].encode())
    return [*first[:head], conflict, *first[len(first) - tail :]]
