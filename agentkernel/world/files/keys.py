"""Files that hold keys, which snapshots leave out."""

import re

from agentkernel.core.credentials import shapes, text
from agentkernel.core.credentials.files import KEY_FILE
from agentkernel.core.credentials.names import without_columns
from agentkernel.core.secrets import known_keys, remember_certain

_KEY_STORE = re.compile(
    r".+\.(p12|pfx|ppk)|id_(rsa|dsa|ecdsa|ed25519)|\.(ssh|aws|azure|gnupg|kube|docker)", re.IGNORECASE
)
_SETTINGS_BYTES = 64_000  # in a larger file, something is shaped like a key by chance
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----")
_MAX_REMEMBERED = 20  # every text is searched for each


def is_key_name(base: str) -> bool:
    return bool(KEY_FILE.fullmatch(base) or _KEY_STORE.fullmatch(base))


def holds_key(data: bytes) -> bool:
    """Whether a file holds a known key or a private key, or is small settings with a credential in them."""
    if len(data) < _SETTINGS_BYTES and _has_credentials(data.decode(errors="replace")):
        return True
    known = (key.encode(errors="replace") for key in known_keys())
    return any(key in data for key in known) or _PRIVATE_KEY.search(data) is not None


def _has_credentials(content: str) -> bool:
    if "\0" in content:  # no settings file is binary
        return bool(shapes.spans(content))
    found = {credential for _, credential in text.in_settings(content)}
    if len(found) <= _MAX_REMEMBERED:  # so that printing the file leaks nothing
        remember_certain(found)
    return bool(without_columns(found))
