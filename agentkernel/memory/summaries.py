"""Adaptive summarisation: routine text is compressed, and what is critical stays word for word.

A model never sees the critical text, so it cannot reword it.

Code and sentences with a number, an id, an error, an action or a decision count as critical too. If the
critical text alone does not fit, marked text and the newest are kept, and the rest is handed back for
long-term memory.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from agentkernel.core.errors import ModelError
from agentkernel.core.prompts import Prompts
from agentkernel.core.text import counted, fit, tokens

THRESHOLD = 4_000
_MIN_FOR_A_MODEL = 20
_COUNT_TOKENS = 24

_PIECE = re.compile(r"```.*?(?:```|\Z)|\S[^\n]*?(?:(?<=[.!?])(?= +[A-Z])|$)", re.DOTALL | re.MULTILINE)
_EVENT = re.compile(
    r"^```|error\b|exception\b|\b(?:traceback|fail\w*|cannot|can't|could not|denied|refused|blocked|timed out"
    r"|deci(?:ded|sion)|cho(?:se|sen)|agreed|approved|rejected|cancell?ed|must|never|deadline|due"
    r"|sent|wrote|saved|created|deleted|moved|renamed|updated|submitted|assigned|paid)\b",
    re.IGNORECASE,
)
_PARTICULAR = re.compile(r"(?<!\S)\S*?(?:[\d@]|\w[_./\\]\w|[A-Z]{2}-[A-Z])\S*")
_OUR_COUNT = re.compile(r"\[[\d,]+ critical notes? left out\]")


@dataclass(frozen=True)
class Critical:
    """Text to keep whole, whatever it says: an action, say, or an error."""

    text: str


@dataclass(frozen=True)
class Summary:
    text: str
    method: Literal["unchanged", "model", "rule"]
    left_out: tuple[str, ...] = ()
    """Critical text for which there was no room. It belongs in long-term memory."""


def summarise(
    notes: Sequence[str | Critical],
    room: int,
    *,
    threshold: int = THRESHOLD,
    ask: Callable[[str], str] | None = None,
    prompts: Prompts | None = None,
) -> Summary:
    """`notes`, oldest first, in `room` tokens at most. `ask` puts a prompt to a model."""
    whole = "\n".join(note.text if isinstance(note, Critical) else note for note in notes)
    if not whole or tokens(whole) <= min(room, threshold):
        return Summary(whole, "unchanged")
    ranks: dict[str, int] = {}
    for piece, rank in _ranked(notes):
        ranks[piece] = max(rank, ranks.pop(piece, 0))  # a repeat takes the later place
    critical = [piece for piece in ranks if ranks[piece]]
    if _size(critical) > room:
        kept = _fitting(sorted(critical, key=ranks.__getitem__), room - _COUNT_TOKENS)
        left_out = tuple(piece for piece in critical if piece not in kept)
        count = [f"[{counted(len(left_out), 'critical note')} left out]"] * (room >= _COUNT_TOKENS)
        return Summary("\n".join([*count, *(piece for piece in critical if piece in kept)]), "rule", left_out)
    routine = [piece for piece in ranks if not ranks[piece]]
    spare = min(room - _size(critical), min(room, threshold) // 8)
    if ask and _size(routine) > spare >= _MIN_FOR_A_MODEL:
        shown = fit("\n".join(routine), min(room, threshold))
        if gist := _compress(
            ask, (prompts or Prompts()).render("routine", notes=shown, words=spare // 2), spare
        ):
            return Summary("\n".join([gist, *critical]), "model")
    latest = _fitting(routine, spare)
    return Summary("\n".join(piece for piece in ranks if ranks[piece] or piece in latest), "rule")


def _ranked(notes: Sequence[str | Critical]) -> Iterator[tuple[str, int]]:
    """Split text into sentences, lines and code blocks, each with a rank.

    Rank 0 is routine, and a higher rank is dropped later.
    """
    for note in notes:
        if isinstance(note, Critical):
            yield note.text, 3
            continue
        for piece in _PIECE.findall(_OUR_COUNT.sub("", note)):
            yield piece, 2 if _EVENT.search(piece) else 1 if _PARTICULAR.search(piece) else 0


def _compress(ask: Callable[[str], str], prompt: str, room: int) -> str | None:
    """Have a model summarise routine text.

    That text has no number, id or event, so any in the reply was made up.
    """
    with suppress(ModelError):
        gist = ask(prompt).strip()
        if _size([gist]) <= room and not _PARTICULAR.search(gist) and not _EVENT.search(gist):
            return gist
    return None


def _fitting(pieces: Sequence[str], room: int) -> set[str]:
    """Return the pieces that fit, choosing from the last one back."""
    kept = set()
    for piece in reversed(pieces):
        if (size := _size([piece])) <= room:
            kept.add(piece)
            room -= size
    return kept


def _size(pieces: Sequence[str]) -> int:
    return sum(tokens(piece) + 2 for piece in pieces)  # a line break, and the estimate's rounding
