"""Finding the numbers and names in an answer that nothing in the run bears out."""

import ast
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from difflib import SequenceMatcher
from itertools import permutations

from agentkernel.models.parsing import Block
from agentkernel.replay.normalize import UUID
from agentkernel.world.kernel.python import parse

_NUMBER = re.compile(
    r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,300})(?:\.\d{1,300})?(?:[eE][-+]?\d{1,3}(?!\d))?|\.\d{1,300}"
)
_CLAIM = re.compile(
    rf"(?<![\w.])({_NUMBER.pattern})(?: ?(%|percent|per cent|thousand|million|billion|[kKM]\b))?"
)
_LIST_MARKER = re.compile(r"^\s*(?:#+ *)?\d{1,2}[.)] +(?=\S)", re.MULTILINE)
_SCALES = {
    "%": -2,
    "percent": -2,
    "per cent": -2,
    "thousand": 3,
    "k": 3,
    "K": 3,
    "million": 6,
    "M": 6,
    "billion": 9,
}
_LABEL = re.compile(
    r"\b(?:80|90|95|99)(?:\.\d)? ?%[ *_-]*(?:\w+ )?(?:CIs?|confidence|credible|prediction|interval|level)\b"
    r"|(?:\b(?:p|p-value|alpha)|\u03b1) ?[<>≤≥] ?0?\.(?:05|0{1,3}1)(?!\d)"
    r"|\b(?:0\.0[15]|[15] ?%) (?:significance )?level\b"
    r"|\b\d+(?:st|nd|rd|th)\b|\b[123]-?D\b|\b(?:cell|step) \d+|\b(?:In|Out) ?\[\d+\]",
    re.IGNORECASE,
)
"""Numbers that name something, and are no result."""
_NAME = re.compile(
    r"\b(?!(?:The|There|This|That|These|They|It|Its|We|Our|You|Your|An|In|On|At|Of|For|By|From|With|About"
    r"|Around|Approximately|Yes|No|Only|All|Each|Total|Average|Overall|Based|Across|Between)\b)[A-Z][\w-]+"
)
"""Any word with a capital, but for those that commonly open a sentence."""
_CURRENCY = re.compile(r"(?:[$£€¥₹]|\b(?:USD|GBP|EUR)) ?$")
_UNIT = re.compile(
    r" ?(?:[$£€¥₹°]|(?:USD|GBP|EUR|dollars?|pounds?|euros?|cents?|pence|[mk]?g|[mck]?m|lbs?|oz|ml|[KMG]B"
    r"|(?:kilo)?grams?|(?:kilo)?met(?:re|er)s?|lit(?:re|er)s?|miles?|degrees?)\b)"
)
_ELEMENT = re.compile(r"\[ref=\w+\]")
_SEPARATOR = re.compile(r"[;|]|,(?!\d{3}\b)|\band\b")
_LIST = re.compile(r"\[([^][]*)\]")
_CORRECTION = re.compile(r"\W*correction\W*?:[*_]*\s*(\S.*)", re.IGNORECASE | re.DOTALL)
MAX_OPERANDS = 6
"""Among more numbers, some sum or ratio would match almost any claim."""
MAX_PICKED = 20
"""The most items that a reader is taken to have picked out of a list."""


def unsupported(answer: str, outputs: Sequence[str], supplied: Iterable[str] = ()) -> list[str]:
    """The numbers that are not in `outputs` or in what the model was `supplied`, and follow from neither.

    Rounding, signs, thousands separators, percentages, counts and one step of arithmetic are allowed for.
    """
    if not _CLAIM.search(answer):
        return []
    outputs = [_ELEMENT.sub("", output) for output in outputs]  # the browser's numbering is not the page's
    text = "\n".join([*outputs, *supplied])
    # The digits of a UUID that was printed are no claim.
    answer = re.sub(UUID, lambda found: "" if found[0] in text else found[0], answer)
    claims, known = _claims(answer), _numbers(text)
    shown = [claim for claim in claims if _is_among(claim[1], claim[2], known)]
    if len(shown) == len(claims):
        return []
    counts = _counts(outputs)
    counted = [claim for claim in claims if not _has_unit(claim) and _value(claim[1]) in counts]
    operands = {_value(claim[1]) for claim in shown + counted}
    derived = _derived(operands) | _derived(_numbers(outputs[-1] if outputs else ""))
    rest = (claim for claim in claims if claim not in shown and claim not in counted)
    return list(dict.fromkeys(claim[1] for claim in rest if not _is_among(claim[1], claim[2], derived)))


def unsupported_names(answer: str, text: str) -> list[str]:
    """The words with a capital that `text` does not hold, in any case."""
    known = text.casefold()
    return [name for name in dict.fromkeys(_NAME.findall(answer)) if name.casefold() not in known]


def correction(reply: str, draft: str, doubted: Sequence[str]) -> str | None:
    """The answer that takes the place of `draft`, if the reply to a question about it finds it wrong.

    The reply says so, or else it is the draft over again with other numbers for the doubted ones.
    """
    if marked := _CORRECTION.fullmatch(reply):
        return marked[1]
    before, after = ([_value(claim[1]) for claim in _claims(text)] for text in (draft, reply))
    old, new = (_NUMBER.sub("0", text).split() for text in (draft, reply))
    is_alike = SequenceMatcher(None, old, new).ratio() > 0.5
    return (
        reply if is_alike and len(after) == len(before) and not {*map(_value, doubted)} <= {*after} else None
    )


def constants(blocks: Sequence[Block]) -> str:
    """The numbers that code works with, such as a cut-off. Those in its comments and strings are left out."""
    found: list[float] = []
    for block in blocks:
        with suppress(SyntaxError, ValueError, RecursionError):
            nodes = ast.walk(parse(block.code)) if block.language == "python" else ()
            values = [node.value for node in nodes if isinstance(node, ast.Constant)]
            found += [value for value in values if isinstance(value, int | float) and value not in (0, 1)]
    return " ".join(map(str, found))


def _claims(answer: str) -> list[re.Match[str]]:
    return list(_CLAIM.finditer(_LABEL.sub("", _LIST_MARKER.sub("", answer))))


def _has_unit(claim: re.Match[str]) -> bool:
    """An amount of money or a measure cannot have come from counting an output's lines or items."""
    text, start = claim.string, claim.start()
    return bool(
        claim[2] or _CURRENCY.search(text[max(start - 5, 0) : start]) or _UNIT.match(text, claim.end())
    )


def _numbers(text: str) -> set[Decimal]:
    """A comma may separate thousands, or the items of a list."""
    return {_value(found) for found in {*_NUMBER.findall(text), *_NUMBER.findall(text.replace(",", " "))}}


def _counts(outputs: Sequence[str]) -> set[int]:
    """How many lines or items an output has, how many outputs there are, and any few of those."""
    counts = {len(outputs)}
    for output in outputs:
        lines = list(filter(str.strip, output.splitlines()))
        counts.update(range(max(len(lines) - 2, 1), len(lines) + 1))  # a table has a header and a footer
        counts.update(len(_SEPARATOR.split(line)) for line in lines)
        for items in _LIST.findall(output):
            counts.add(len(items.split("," if "," in items else None)))
    most = max(counts)
    return counts | set(range(min(most, MAX_PICKED) + 1 if most > 1 else 0))


def _derived(operands: set[Decimal]) -> set[Decimal]:
    """The total and the mean, the rest of a share, and the sum, difference, ratio and change of any two."""
    if not operands or len(operands) > MAX_OPERANDS:
        return set()
    total = sum(operands, Decimal())
    found = {total, total / len(operands), *(1 - each for each in operands if 0 < each < 1)}
    for a, b in permutations(operands, 2):
        found |= {a + b, abs(a - b), *((a / b, abs(a - b) / b) if b else ())}
    return found


def _is_among(number: str, unit: str | None, known: set[Decimal]) -> bool:
    value = _value(number)
    slack = Decimal("0.5").scaleb(int(value.as_tuple().exponent))
    if "." not in number and value:  # 4,700 may be 4,679 rounded, but 100 is not 60
        slack = max(slack, min(Decimal("0.5").scaleb(int(value.normalize().as_tuple().exponent)), value / 20))
    if not value:
        slack = min(slack, Decimal("0.05"))
    return any(
        abs(fact - value.scaleb(scale)) <= slack.scaleb(scale)
        for scale in {0, _SCALES.get(unit or "", 0)}
        for fact in known
    )


def _value(number: str) -> Decimal:
    return Decimal(number.replace(",", ""))
