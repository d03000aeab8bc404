"""Git's smart HTTP protocol: fetching, and pushing through the code service's own checks."""

import io
import re
from typing import Any

from dulwich.protocol import ReceivableProtocol, pkt_line
from dulwich.repo import MemoryRepo
from dulwich.server import DictBackend, UploadPackHandler

from agentkernel.workplace.company.errors import ServiceError
from agentkernel.workplace.company.git.history import GitHistory
from agentkernel.workplace.company.records import MAIN
from agentkernel.workplace.company.services.code import Code

FETCH, PUSH = "git-upload-pack", "git-receive-pack"

_NO_COMMIT = "0" * 40
_FLUSH = b"0000"


def advertisement(code: Code, repo: str, service: str) -> bytes:
    opening = pkt_line(f"# service={service}\n".encode()) + _FLUSH
    if service == FETCH:
        return opening + fetch(code, repo, b"", advertise=True)
    first, *rest = (f"{sha} refs/heads/{name}" for name, sha in code.writable(repo).branches.items())
    return opening + _lines([f"{first}\0report-status delete-refs ofs-delta", *rest])


def fetch(code: Code, repo: str, request: bytes, advertise: bool = False) -> bytes:
    backend, out = DictBackend({"/": _repository(code.history(repo))}), io.BytesIO()
    protocol = ReceivableProtocol(io.BytesIO(_without_shallow(request)).read, out.write)
    try:
        UploadPackHandler(backend, ["/"], protocol, stateless_rpc=True, advertise_refs=advertise).handle()
    except Exception as error:
        raise ServiceError(f"That is not a request that git would send ({error}).") from error
    return out.getvalue()


def push(code: Code, repo: str, request: bytes) -> bytes:
    history, stream = code.history(code.writable(repo).name), io.BytesIO(request)
    try:
        commands = _commands(stream)
        if stream.tell() < len(request):
            history.store.add_thin_pack(stream.read, None)
    except Exception as error:  # dulwich has a dozen kinds for a bad pack
        raise ServiceError(f"That is not a push that git would send ({error}).") from error
    return _lines(["unpack ok", *(_update(code, repo, history, *command) for command in commands)])


def _without_shallow(request: bytes) -> bytes:
    """Adapt a request for Dulwich, which refuses a shallow clone's plain fetch.

    Such a clone is sent everything.
    """
    if b"shallow " not in request or b"deepen" in request:
        return request
    request = re.sub(rb"003[45]shallow \w{40}\n?", b"", request)
    return re.sub(rb"have \w{40}", b"have " + b"f" * 40, request)


def _repository(history: GitHistory) -> Any:
    repository: Any = MemoryRepo()
    repository.object_store = history.store
    for name, sha in history.branches.items():
        repository.refs[f"refs/heads/{name}".encode()] = sha.encode()
    repository.refs.set_symbolic_ref(b"HEAD", f"refs/heads/{MAIN}".encode())
    return repository


def _commands(stream: io.BytesIO) -> list[tuple[str, str, str]]:
    commands = []
    while size := int(stream.read(4), 16):
        words: Any = stream.read(size - 4).partition(b"\0")[0].decode().split()
        if words[0] != "shallow":
            old, new, ref = words
            commands.append((old, new, ref))
    return commands


def _update(code: Code, repo: str, history: GitHistory, old: str, new: str, ref: str) -> str:
    branch = ref.removeprefix("refs/heads/")
    try:
        if branch == ref:
            raise ServiceError("Only branches can be pushed here.")
        if old != code.repo(repo).branches.get(branch, _NO_COMMIT):
            raise ServiceError("The branch has moved. Fetch first.")
        code.update_branch(repo, branch, None if new == _NO_COMMIT else history.resolve(new), history)
    except ServiceError as error:
        return f"ng {ref} {error}"
    except KeyError:
        return f"ng {ref} The push lacks some of its objects."
    return f"ok {ref}"


def _lines(lines: list[str]) -> bytes:
    return b"".join(pkt_line(f"{line}\n".encode()) for line in lines) + _FLUSH
