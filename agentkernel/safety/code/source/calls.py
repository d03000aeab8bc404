"""The effects of well-known Python calls. A path that cannot be told is left to the watch, if it sees it."""

import ast
import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from agentkernel.safety.code import shell
from agentkernel.safety.code.effects import (
    Alter,
    Effect,
    Possible,
    Touch,
    Verb,
    absolute,
    host_of,
    irreversible,
    request,
    upload,
)
from agentkernel.safety.code.source.values import Thing, Value, Values, text
from agentkernel.safety.risk import Risk
from agentkernel.world.kernel import escapes

_PATH_KEYWORDS = "path path_or_buf fname file filename name excel_writer buf fp where sink"
_FORMATS = "csv|excel|json|ndjson|parquet|feather|ipc|avro|pickle|html|markdown|latex|stata|hdf|netcdf"
_WRITER = re.compile(
    rf"numpy\.save(z|z_compressed|txt)?|(?!pyarrow).*\.(savefig|write_image|(to|write|sink)_({_FORMATS}))"
)
_KNOWN_WRITERS = ("write_csv", "write_parquet", "write_html", "write_image")
_OPENERS = frozenset(
    {"open", "io.open", "codecs.open", "gzip.open", "bz2.open", "lzma.open", "zipfile.ZipFile"}
)
# The watch cannot wrap a constructor that is written in C. Each has its mode, where that is not an argument.
_UNSEEN_OPENERS = {
    "netCDF4.Dataset": None,
    "pyarrow.OSFile": None,
    "cv2.VideoWriter": "w",
    "pyarrow.csv.CSVWriter": "w",
}

_CHANGERS: dict[str, tuple[Verb, ...]] = {
    **dict.fromkeys(("os.remove", "os.unlink", "shutil.rmtree", "pathlib.Path().unlink"), ("deletes",)),
    **dict.fromkeys(
        ("os.mkdir", "os.makedirs", "pathlib.Path().mkdir", "pathlib.Path().touch"), ("creates",)
    ),
    **dict.fromkeys(("os.chmod", "os.chown", "pathlib.Path().chmod"), ("changes",)),
    **dict.fromkeys(
        ("os.rename", "os.replace", "pathlib.Path().rename", "pathlib.Path().replace"), ("moves", "replaces")
    ),
    "shutil.move": ("moves", "replaces"),
    "os.truncate": ("writes to",),
}
_ENDINGS = frozenset({"os._exit", "os.abort", "signal.raise_signal", "get_ipython().kernel.do_shutdown"})
_COMMAND = re.compile(r"os\.(system|popen)|subprocess\.(run|call|check_call|check_output|Popen|get\w*output)")
_HTTP_LIBRARIES = ("requests", "httpx", "httpx2", "aiohttp", "urllib3")
UNKNOWN_COMMAND = irreversible("runs a command that cannot be told in advance")
MUTATOR = re.compile("append|extend|insert|pop|remove|update|sort|reverse|fill|write(lines|rows?)?|truncate")


@dataclass(frozen=True)
class Call:
    node: ast.Call
    function: Thing
    values: Values

    @property
    def method(self) -> str:
        return self.function.name.rpartition(".")[2]

    def argument(self, position: int, keywords: str = "") -> Value | None:
        """`None` if it was not given. A path's own methods count the path as their first."""
        if self.function.name == f"pathlib.Path().{self.method}" and (position := position - 1) < 0:
            return self.function.source or Thing()
        named = (item.value for item in self.node.keywords if item.arg in keywords.split())
        node = self.node.args[position] if position < len(self.node.args) else next(named, None)
        return None if node is None else self.values.of(node)

    def has(self, keywords: str) -> bool:
        return any(item.arg in keywords.split() for item in self.node.keywords)

    def beginning(self, position: int, keywords: str) -> str | None:
        value = self.argument(position, keywords)
        return value.source if isinstance(value, Thing) else text(value)


def effects(call: Call) -> Iterator[Effect]:
    if "." in call.function.name or call.function.name == "open":  # no other builtin has an effect
        for kind in (_files, _processes, _network, _state):
            yield from kind(call)


def _files(call: Call) -> Iterator[Effect]:
    name, method = call.function.name, call.method
    if _WRITER.fullmatch(name):
        # Anyone's function may be called write_json, and take something other than a path first.
        is_sure = method.startswith(("to_", "save")) or method in _KNOWN_WRITERS
        yield from _written(call, expands=True, expected=is_sure)
    elif name in ("pathlib.Path().write_text", "pathlib.Path().write_bytes"):
        yield from _written(call)
    elif name in _OPENERS or name in _UNSEEN_OPENERS or name == "pathlib.Path().open":
        if set(_UNSEEN_OPENERS.get(name) or text(call.argument(1, "mode")) or "r") & set("wax+"):
            yield from _written(call, unseen=name in _UNSEEN_OPENERS)
    elif method in ("unlink", "write_text", "write_bytes") and name not in _CHANGERS:
        yield Possible(Touch("deletes" if method == "unlink" else "writes to", None))
    for position, verb in enumerate(_CHANGERS.get(name, ())):
        path = absolute(text(call.argument(position, "path")), call.values.folder)
        if name == "shutil.move" and verb == "replaces" and path and os.path.isdir(path):  # noqa: PTH112
            path = (source := text(call.argument(0, "src"))) and os.path.join(path, Path(source).name)  # noqa: PTH118
        is_known = path and not call.has("dir_fd src_dir_fd dst_dir_fd")
        yield Touch(verb, path) if is_known else Possible(Touch(verb, None))


def _written(
    call: Call, *, unseen: bool = False, expands: bool = False, expected: bool = True
) -> Iterator[Effect]:
    target = call.argument(0, _PATH_KEYWORDS)
    path = text(target)
    if path and "://" in path:
        yield upload(path)
        return
    if path and expands:
        path = os.path.expanduser(path)  # noqa: PTH111
    if path := absolute(path, call.values.folder):
        yield Touch("writes to", path, expected=expected, unseen=unseen)
    elif target and not (isinstance(target, Thing) and re.search(r"IO\(|Buffer|open|Writer", target.name)):
        yield Touch("writes to", None, unseen=True) if unseen else Possible(Touch("writes to", None))


def _processes(call: Call) -> Iterator[Effect]:
    name, folder = call.function.name, call.values.folder
    if name in _ENDINGS or name.startswith("os.exec"):
        yield irreversible(f"ends the kernel with {name}")
    elif name in ("os.kill", "os.killpg") and "0" not in map(ast.unparse, call.node.args[1:]):
        yield irreversible(f"sends a signal to a process with {name}")
    elif _COMMAND.fullmatch(name) and not call.has("cwd env"):
        command = call.argument(0, "args command cmd")
        if isinstance(command, str) and folder:
            yield from shell.read(command, folder)
        elif isinstance(command, list) and folder and None not in (words := [text(word) for word in command]):
            yield from shell.read_words(words, folder)
        else:
            yield Possible(UNKNOWN_COMMAND)
    elif name.startswith("get_ipython().") and folder and (script := _escaped(call)):
        is_known = call.method == "run_cell_magic" or not escapes.VARIABLE.search(script)
        yield from shell.read(script, folder) if is_known else [Possible(UNKNOWN_COMMAND)]


def _escaped(call: Call) -> str | None:
    """The script of `!command` or a magic. Python's variables are filled in where they are known."""
    match call.method, [text(call.argument(position)) for position in range(len(call.node.args))]:
        case "run_cell_magic", ["bash" | "sh", _, cell]:
            return cell
        case "system" | "getoutput", [str(line)]:
            pass
        case "run_line_magic", ["pip" | "conda" | "mamba" | "uv" | "rm" | "mv" | "cp" as magic, str(rest)]:
            line = f"{magic} {rest}"
        case _:
            return None

    def filled(found: re.Match[str]) -> str:
        return text(call.values.of(ast.Name(found[1] or found[2]))) or found[0]

    return escapes.VARIABLE.sub(filled, line)


def _network(call: Call) -> Iterator[Effect]:
    function, method = call.function, call.method
    if function.library in _HTTP_LIBRARIES and method in ("post", "put", "patch", "delete"):
        yield from _request(method, call, 0)
    elif function.library in _HTTP_LIBRARIES and method in ("request", "stream"):
        yield from _request(text(call.argument(0, "method")) or "GET", call, 1)
    elif function.name == "urllib.request.urlopen" and call.argument(1, "data") not in (None, Thing()):
        yield from _request("POST", call, 0)
    elif function.library == "smtplib" and method in ("sendmail", "send_message"):
        yield irreversible(f"sends mail through {host_of(function.source)}")


def _request(method: str, call: Call, position: int) -> list[Effect]:
    url = text(call.argument(position, "url")) or ""
    return request(method, call.beginning(position, "url"), is_whole="://" in url)


def _state(call: Call) -> Iterator[Effect]:
    name, variable = call.function.name, call.function.variable
    is_file = issubclass(type(call.values.namespace.get(variable or "")), io.IOBase)  # left to the watch
    magic = text(call.argument(0)) if name == "get_ipython().run_line_magic" else None
    if name in ("os.chdir", "contextlib.chdir") or magic == "cd":
        folder = absolute(text(call.argument(1 if magic else 0, "path")), call.values.folder)
        call.values.folder = folder if name == "os.chdir" else None
        yield Risk("effort", "changes the working directory")
    elif (
        re.fullmatch(r"os\.(putenv|unsetenv|environ\.(update|pop|clear|setdefault))", name) or magic == "env"
    ):
        yield Risk("effort", "changes the environment's variables")
    elif variable and call.method == "clear":
        yield Alter("empties", variable)
    elif variable and not is_file and (MUTATOR.fullmatch(call.method) or call.has("inplace")):
        yield Alter("changes", variable)
