"""Measures how similar two tasks are, ignoring their names, numbers and columns."""

import re
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher

from agentkernel.memory.words import COMMON, WORD

SLOT = "*"
_MAX_CHARACTERS = 2000
_MAX_WORDS = 120  # lining up repetitive text takes time that grows with the cube of this
_WORDS_IN_A_SLOT = 2

# Words that say what to compute. They weigh most, and are never taken for the name of a column.
_SYNONYMS = """mean average avg|median|sum total|count many number
    |share percentage percent proportion fraction
    |max maximum highest largest biggest greatest most top|min minimum lowest smallest least fewest
    |above over more greater exceed|below under less fewer|distinct unique different|missing null
    |correlation correlate|deviation std|variance|difference|ratio|sort rank|each per|plot chart draw"""
_OPERATIONS = {word: group.split()[0] for group in _SYNONYMS.split("|") for word in group.split()}
_ASKING = {"calculate", "compute", "determine", "find", "get", "column", "value"}

_PARTICULAR = re.compile(
    r"""`[^`\n]{1,80}`|"[^"\n]{1,80}"|“[^”\n]{1,80}”|(?<!\w)'[^'\n]{1,80}'(?!\w)"""
    r"|(?<!\S)[!-~]*?(?:[\d@]|\w[_./\\]\w|[a-z][A-Z])[!-~]*|\d+"  # numbers, ids, files, addresses
    r"|(?<=[\w,] )[A-Z]\w*"  # a name, since no sentence starts here
)
_ARGUMENT = re.compile(r"""(?<!print\()(["'])([\w ./@-]{1,60})\1|\.([A-Za-z_]\w*)\b(?!\()|\b(\w+)[.\[]""")


def shape(task: str, actions: Sequence[str] = ()) -> list[str]:
    """Return the words of `task`, with a slot for each specific value.

    `actions` show which words were arguments.
    """
    arguments = {
        _stem(word)
        for found in _ARGUMENT.finditer("\n".join(actions)[: _MAX_CHARACTERS * 5])
        for word in WORD.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", found[2] or found[3] or found[4]))
    }
    parts: list[str] = []
    for position, stretch in enumerate(_PARTICULAR.split(task[:_MAX_CHARACTERS])):
        words = [_part(word, arguments) for word in WORD.findall(stretch)]
        for part in [SLOT, *words] if position else words:
            if part != SLOT or parts[-1:] != [SLOT]:
                parts.append(part)
    return parts[:_MAX_WORDS]


def likeness(known: Sequence[str], new: Sequence[str]) -> float:
    """From 0 to 1: the share of the two shapes' weight that lines up. Slots take any word or two."""
    shared: list[str] = []
    apart = 0.0
    for verb, a, b, c, d in SequenceMatcher(None, known, new, autojunk=False).get_opcodes():
        if verb == "equal":
            shared += known[a:b]
        else:
            apart += _unfilled(known[a:b], new[c:d]) + _unfilled(new[c:d], known[a:b])
    if not any(_weight(part) >= 1 for part in shared):
        return 0.0
    together = 2 * sum(map(_weight, shared))
    return together / (together + apart)


def _unfilled(parts: Sequence[str], opposite: Sequence[str]) -> float:
    """The weight of `parts`, less that of the words which fill the slots opposite."""
    nouns = sum(_weight(part) == 1 for part in parts)
    return sum(map(_weight, parts)) - min(nouns, _WORDS_IN_A_SLOT * opposite.count(SLOT))


def _part(word: str, arguments: Collection[str]) -> str:
    stem = _stem(word)
    if stem in _OPERATIONS or stem in COMMON:
        return _OPERATIONS.get(stem, stem)
    return SLOT if stem in arguments else stem


def _weight(part: str) -> float:
    if part in _OPERATIONS:
        return 2
    return 0.25 if part == SLOT or part in COMMON or part in _ASKING else 1


def _stem(word: str) -> str:
    word = word.casefold()
    if word in COMMON or word in _OPERATIONS or len(word) < 4:
        return word
    return re.sub(r"ies$", "y", word).removesuffix("s")
