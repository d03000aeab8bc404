"""Validates the arguments that forms, tools and callers give a service."""

import re
from collections.abc import Collection, Iterable
from datetime import date, datetime
from difflib import get_close_matches
from typing import Any

from agentkernel.core.secrets import redact
from agentkernel.core.text import one_line, well_formed
from agentkernel.workplace.company.errors import ServiceError

MAX_LINE = 200
MAX_TEXT = 100_000
MAX_BYTES = 20_000_000
MAX_DEPTH = 16

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


def text(value: object, field: str, *, required: bool = False, most: int = MAX_TEXT) -> str:
    if not isinstance(value, str):
        raise ServiceError(f"{field} must be text, not {shown(value)}.")
    if len(value) > most:
        raise ServiceError(f"{field} is too long: the most is {most:,} characters.", 413)
    if not (value := _CONTROL.sub("", well_formed(redact(value))).strip()) and required:
        raise ServiceError(f"{field} cannot be blank.")
    return value


def line(value: object, field: str, *, required: bool = True) -> str:
    return " ".join(text(value, field, required=required, most=MAX_LINE).split())


def word(value: object, field: str) -> str:
    """Validate a name that must be safe in an address, a URL and a folder."""
    name = line(value, field).lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,49}", name):
        raise ServiceError(f"{field} takes up to 50 letters, digits, - and _, not {shown(value)}.")
    return name


def path(value: object, field: str = "Path") -> str:
    """Validate a path of names with slashes between. The top folder is ""."""
    whole = text(value, field, most=1000).replace("\\", "/")
    names = [name for part in whole.split("/") if (name := " ".join(part.split())) not in ("", ".")]
    if ".." in names or len(names) > MAX_DEPTH or any(len(name.encode()) > MAX_LINE for name in names):
        raise ServiceError(f"{field} cannot hold '..', a very long name or more than {MAX_DEPTH} folders.")
    return "/".join(names)


def content(value: object, field: str) -> bytes:
    data = well_formed(value).encode() if isinstance(value, str) else value
    if not isinstance(data, bytes | bytearray):
        raise ServiceError(f"{field} must be bytes or text, not {shown(value)}.")
    if len(data) > MAX_BYTES:
        raise ServiceError(f"{field} is too large: the most is {MAX_BYTES // 1_000_000} MB.", 413)
    return bytes(data)


def several(value: object, field: str) -> tuple[str, ...]:
    """Return a list of names, from a list or from a text with commas."""
    items = re.split("[,;]", value) if isinstance(value, str) else value
    if not isinstance(items, Iterable):
        raise ServiceError(f"{field} must be a list, not {shown(value)}.")
    return tuple(dict.fromkeys(filter(None, (line(item, field, required=False) for item in items))))


def choice(value: object, field: str, options: Collection[str]) -> Any:
    chosen = re.sub("[ _-]", "", line(value, field).lower())
    for option in options:
        if option.replace(" ", "") == chosen:
            return option
    raise ServiceError(f"{field} must be one of {', '.join(options)}, not {shown(value)}.")


def day(value: Any, field: str) -> date | None:
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    try:
        return None if value in (None, "") else date.fromisoformat(line(value, field))
    except ValueError:
        raise ServiceError(f"{field} must be a date such as 2030-03-31, not {shown(value)}.") from None


def count(value: object, field: str) -> int | None:
    if value in (None, ""):
        return None
    if not re.fullmatch(r"[0-9]{1,6}", str(value).strip()):
        raise ServiceError(f"{field} must be a whole number, 0 or more, not {shown(value)}.")
    return int(str(value))


def missing(what: str, name: object, known: Iterable[str] = ()) -> ServiceError:
    """Return a not-found error.

    It is also used for what one may not see, so `known` must hold only what one may.
    """
    spellings = {each.casefold(): each for each in known}
    near = [spellings[each] for each in get_close_matches(str(name)[:MAX_LINE].casefold(), spellings)]
    advice = f" Did you mean {' or '.join(near)}?" if near else ""
    return ServiceError(f"There is no {what} {shown(name)}.{advice}", 404)


def shown(value: object) -> str:
    return one_line(repr(value), 80)
