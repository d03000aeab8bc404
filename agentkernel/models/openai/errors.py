"""Classifying a failed HTTP request: whether to try again, when, and what to tell the user."""

import json
import random
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from agentkernel.core.errors import Error, ModelError, SetupError
from agentkernel.core.secrets import redact
from agentkernel.core.text import one_line
from agentkernel.models.base import ContextOverflow

MAX_RETRIES = 5
MAX_RETRIES_UNANSWERED = 2  # a server that is not there, or that used up the timeout, seldom recovers soon
FIRST_PAUSE = 0.5
MAX_PAUSE = 120.0

_BAD_KEY = re.compile(r"api[ _]key[ _](not valid|invalid|expired)|valid api key", re.I)
_OUT_OF_CREDIT = re.compile(
    r"insufficient[_ ](quota|credit|balance)|credit balance|exceeded your current quota", re.I
)
_RETRY_IN = re.compile(r"(?:retry|try again) (?:in|after) (\d+(?:\.\d+)?) ?s", re.I)
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|prompt is too long|maximum model length"
    r"|input token count.*exceeds|request too large|input tokens exceed",
    re.I,
)
_WINDOW = re.compile(
    r"(?:context (?:length|size|window)(?: is| of)?(?: only)?|maximum model length of|tokens allowed"
    r"|\blimit(?: of)?|tokens >|\"n_ctx\":) \(?(\d[\d,]{2,})",
    re.I,
)


class Failure(Exception):
    """A request that failed. `status` is `None` if the server gave no answer."""

    def __init__(self, status: int | None, body: Any, headers: Mapping[str, str] | None = None) -> None:
        self.status = status
        self.details = body if isinstance(body, str) else json.dumps(body)
        self.reason = one_line(redact(_message(body)), 400)
        self.retry_after = _retry_after(headers or {}, self.details)
        super().__init__(self.reason)

    @property
    def bad_key(self) -> bool:
        return self.status == 401 or (self.status in (400, 403) and bool(_BAD_KEY.search(self.details)))

    @property
    def out_of_credit(self) -> bool:
        # Gemini words a rate limit as OpenAI words an empty account, but says when to come back.
        temporary = self.retry_after is not None and "insufficient_quota" not in self.details
        return (self.status == 402 or bool(_OUT_OF_CREDIT.search(self.details))) and not temporary

    @property
    def too_long(self) -> bool:
        return self.status == 413 or bool(_TOO_LONG.search(self.details))

    @property
    def window(self) -> int | None:
        match = _WINDOW.search(self.details) if self.too_long else None
        return int(match[1].replace(",", "")) if match else None

    @property
    def transient(self) -> bool:
        if self.out_of_credit or self.too_long:
            return False
        return self.status is None or self.status in (402, 408, 409, 429) or self.status >= 500

    def pause(self, retries: int) -> float | None:
        """Seconds to wait before the next try, or `None` if there should be none."""
        if not self.transient or retries >= (MAX_RETRIES if self.status else MAX_RETRIES_UNANSWERED):
            return None
        if self.retry_after is not None:
            return self.retry_after if self.retry_after <= MAX_PAUSE else None
        # The module's own generator belongs to the user, who may have seeded it.
        return FIRST_PAUSE * 2.0**retries * random.SystemRandom().uniform(1, 1.25)

    def explain(self, name: str, url: str, key_source: str) -> Error:
        url = redact(url)
        said = f"It said: {self.reason}"
        if self.status is None:
            return ModelError(
                f"No reply from {url} ({self.reason}). Check the address, and that the server is running."
            )
        if self.bad_key:
            return SetupError(f"{url} rejected the key. Check {key_source}, then try again. {said}")
        if self.out_of_credit:
            return ModelError(f"The account at {url} is out of credit. Add some, or change model. {said}")
        if self.too_long:
            return ContextOverflow(f"The request is too long for {name}. {said}", self.window)
        if self.status == 404:
            return ModelError(f"{url} did not find {name!r}. Check the model's name and the address. {said}")
        if self.transient:
            when = f"in {self.retry_after:,.0f} s" if self.retry_after else "later"
            return ModelError(f"{url} cannot answer now (HTTP {self.status}). Try again {when}. {said}")
        return ModelError(f"{url} refused the request for {name} (HTTP {self.status}). {said}")


def _message(body: Any) -> str:
    """The sentence inside an error's body, which every server nests in its own way."""
    if isinstance(body, list) and body:
        return _message(body[0])
    if isinstance(body, dict):
        for field in ("message", "error", "detail"):
            if body.get(field):
                return _message(body[field])
    return str(body or "nothing")


def _retry_after(headers: Mapping[str, str], details: str) -> float | None:
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(header, "")):
            return float(value) * unit
    try:
        return max(parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time(), 0.0)
    except ValueError:
        return float(match[1]) if (match := _RETRY_IN.search(details)) else None
