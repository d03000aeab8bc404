"""Makes untrusted text safe to print in a terminal."""

import re

from agentkernel.core.secrets import redact

# A model's text could otherwise move the cursor, and hide part of what is to be approved.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Return `text` with keys redacted and control characters escaped."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], redact(text).replace("\r\n", "\n"))
