"""Files that hold keys, which snapshots leave out."""

import re

from agentkernel.core.secrets import known_keys, shaped_keys

_KEY_NAME = re.compile(
    r"\.env(rc|\.(?!example$|sample$|template$).+)?|.+\.(env|p12|pfx|ppk)|id_(rsa|dsa|ecdsa|ed25519)"
    r"|[._]netrc|\.(pgpass|pypirc|npmrc|git-credentials|ssh|aws|azure|gnupg|kube|docker)"
    r"|(credentials|kaggle)\.json|secrets\.(toml|json|ya?ml)",
    re.IGNORECASE,
)
_SETTINGS_BYTES = 64_000  # in a larger file, something is shaped like a key by chance
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----")


def is_key_name(base: str) -> bool:
    return _KEY_NAME.fullmatch(base) is not None


def holds_key(data: bytes) -> bool:
    known = (key.encode(errors="replace") for key in known_keys())
    is_settings = len(data) < _SETTINGS_BYTES and bool(shaped_keys(data.decode(errors="replace")))
    return is_settings or any(key in data for key in known) or _PRIVATE_KEY.search(data) is not None
