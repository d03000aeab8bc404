"""Finding the numbers in an answer that nothing in the run bears out."""

import re
from collections.abc import Iterable
from decimal import Decimal

from agentkernel.replay.normalize import UUID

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


def unsupported(answer: str, evidence: Iterable[str]) -> list[str]:
    """Rounding, signs, thousands separators and percentages are allowed for."""
    if not _CLAIM.search(answer):
        return []
    text = "\n".join(evidence)
    # The digits of a UUID that was printed are no claim.
    answer = re.sub(UUID, lambda found: "" if found[0] in text else found[0], answer)
    claims = list(_CLAIM.finditer(_LIST_MARKER.sub("", answer)))
    # A comma may separate thousands, or the items of a list.
    known = {_value(found) for found in {*_NUMBER.findall(text), *_NUMBER.findall(text.replace(",", " "))}}
    return list(dict.fromkeys(claim[1] for claim in claims if not _is_among(claim[1], claim[2], known)))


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
