"""AssistantBench's partial credit (arXiv 2407.15711), quirks included."""

import json
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from agentkernel.evals.scorers.gaia_rules import NO_PUNCTUATION, as_float

_NOT_JSON = object()


def assistantbench(answer: Any, expected: Any) -> float:
    """Score from 0 to 1. `expected` has a line for each item. An answer is a list only as a JSON array."""
    items = expected if isinstance(expected, list) else str(expected).split("\n")
    lines = [json.dumps(item) if isinstance(item, dict) else str(item) for item in items]
    lines = [line for line in lines if line.strip()]
    if not is_answered(answer) or not lines:
        return 0.0
    said = _decoded(answer)
    if len(lines) == 1 and isinstance(number := _as_number(lines[0]), float):
        return _numbers(said[0] if isinstance(said, list) and len(said) == 1 else said, number)
    records = [_record(line) for line in lines]
    if all(record is not _NOT_JSON for record in records):
        return _record_lists(said, records)
    return _texts(said, lines)


def is_answered(answer: Any) -> bool:
    said = _decoded(answer)
    return answer is not None and said not in ("", []) and not (isinstance(said, float) and math.isnan(said))


def _decoded(answer: Any) -> Any:
    value = _json(answer) if isinstance(answer, str) else answer
    value = answer if value is _NOT_JSON else value
    return value if isinstance(value, list) else _as_number(value)


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return _NOT_JSON


def _record(line: str) -> Any:
    record = _json(line)
    return _json(line.replace("'", '"')) if record is _NOT_JSON and "{'" in line else record


def _as_number(value: Any) -> Any:
    """A float if `value` reads as one, and otherwise `value`. A comma is a decimal point: 1,000 is 1."""
    if isinstance(value, str):
        bare = re.sub(r"[$%]|sqft", " ", value).strip().replace(" square kilometers", "")
        number = as_float(bare.replace(",", "."))
    else:
        number = as_float(value) if type(value) is int else None
    return value if number is None else number


def _numbers(said: Any, truth: float) -> float:
    said = _as_number(said)
    if not isinstance(said, float):
        return 0.0
    if said == truth == 0:
        return 1.0
    one, other = said or 1e-4, truth or 1e-4
    if not 0 < one / other < math.inf:
        return 0.0
    # By size, so that two negative numbers cannot score above 1, as they do in the original.
    return max(0.0, 1 - abs(math.log(one / other)))


def _texts(said: Any, truth: Any) -> float:
    sides = [side if isinstance(side, list) else [side] for side in (said, truth)]
    return _paired([_tokens(item) for item in sides[0]], [_tokens(item) for item in sides[1]], _overlap)


def _tokens(item: Any) -> set[str]:
    words = []
    for token in re.split("[ -]", str(item).lower()):
        word = token if as_float(token) is not None else token.translate(NO_PUNCTUATION)
        number = as_float(word)
        words += re.sub(r"\b(a|an|the)\b", " ", word if number is None else str(number)).split()
    return set(words)


def _overlap(said: set[str], truth: set[str]) -> float:
    numbers = {token for token in truth if as_float(token) is not None}
    if numbers and not numbers & said:
        return 0.0
    shared = len(said & truth)
    return _f1(shared / len(said) if said else 1.0, shared / len(truth) if truth else 1.0)


def _record_lists(said: Any, truth: list[Any]) -> float:
    if isinstance(said, str):
        said = [_json(line) for line in said.split("\n")]
    records = said if isinstance(said, list) else [said]
    if not all(isinstance(record, dict) for record in (*records, *truth)):
        return 0.0
    return _paired(records, truth, lambda one, other: _f1(_recall(one, other), _recall(other, one)))


def _recall(said: dict[str, Any], truth: dict[str, Any]) -> float:
    found = sum(_values(said[key], value) for key, value in truth.items() if key in said)
    return found / len(truth) if truth else 0.0


def _values(said: Any, truth: Any) -> float:
    said, truth = _as_number(said), _as_number(truth)
    if type(said) is not type(truth):
        return 0.0
    return _numbers(said, truth) if isinstance(truth, float) else _texts(said, truth)


def _paired(said: Sequence[Any], truth: Sequence[Any], score: Callable[[Any, Any], float]) -> float:
    """The best total from pairing the items one to one, over the length of the longer list."""
    if not said or not truth:
        return 0.0
    scores = [[score(one, other) for one in said] for other in truth]
    if min(len(said), len(truth)) == 1:  # spares most trials the import of SciPy
        best = max(map(max, scores))
    else:
        from scipy.optimize import linear_sum_assignment

        pairs = zip(*linear_sum_assignment(scores, maximize=True), strict=True)
        best = sum(scores[row][column] for row, column in pairs)
    return best / max(len(said), len(truth))


def _f1(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0
