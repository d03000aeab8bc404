"""The effects of well-known Python calls. A path that cannot be told is left to the watch, if it sees it."""

import ast
import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from agentkernel.safety.code import shell
from agentkernel.safety.code.effects import (
    Alter,
    Effect,
    Touch,
    Verb,
    absolute,
    host_of,
    irreversible,
    request,
    upload,
)
from agentkernel.safety.code.values import Thing, Value, Values, text
from agentkernel.safety.risk import Risk

_PATH_KEYWORDS = (
    "path path_or_buf fname file filename file_name name excel_writer buf fp where sink f root_path base_dir"
)
_TABLE_WRITERS = (
    "to_csv to_excel to_json to_parquet to_feather to_pickle to_html to_markdown to_latex to_stata"
)
_WRITING_METHODS = frozenset(f"{_TABLE_WRITERS} savefig write_html write_image".split())
_WRITERS = frozenset(f"numpy.{name}" for name in ("save", "savez", "savez_compressed", "savetxt"))
_OPENERS = frozenset(
    {"open", "io.open", "codecs.open", "gzip.open", "bz2.open", "lzma.open", "zipfile.ZipFile"}
)

# These write from C or Rust. Each has the position of its path.
_UNSEEN_WRITERS = {
    "pyarrow.parquet.write_to_dataset": 1,
    "pyarrow.feather.write_feather": 1,
    "pyarrow.csv.write_csv": 1,
    "pyarrow.orc.write_table": 1,
    "pyarrow.dataset.write_dataset": 1,
    "pyarrow.ipc.new_file": 0,
    "pyarrow.output_stream": 0,
    "pyarrow.fs.LocalFileSystem().open_output_stream": 0,
    "cv2.imwrite": 0,
    "torch.save": 1,
}
_UNSEEN_METHODS = frozenset(
    {"to_hdf", "to_netcdf", "to_file", "write_csv", "write_parquet", "write_ipc", "sink_csv", "sink_parquet"}
)
_UNSEEN_OPENERS = {"h5py.File": "r", "netCDF4.Dataset": "r", "pandas.HDFStore": "a", "pyarrow.OSFile": "r"}

_CHANGERS: dict[str, tuple[Verb, ...]] = {
    **dict.fromkeys(("os.remove", "os.unlink", "shutil.rmtree", "pathlib.Path().unlink"), ("deletes",)),
    **dict.fromkeys(
        ("os.mkdir", "os.makedirs", "pathlib.Path().mkdir", "pathlib.Path().touch"), ("creates",)
    ),
    **dict.fromkeys(("os.chmod", "os.chown", "pathlib.Path().chmod"), ("changes",)),
    **dict.fromkeys(
        ("os.rename", "os.replace", "pathlib.Path().rename", "pathlib.Path().replace"), ("moves", "replaces")
    ),
    "shutil.move": ("moves",),
    "os.truncate": ("writes to",),
}
_ENDINGS = frozenset({"os._exit", "os.abort", "signal.raise_signal", "get_ipython().kernel.do_shutdown"})
_COMMAND = re.compile(r"os\.(system|popen)|subprocess\.(run|call|check_call|check_output|Popen|get\w*output)")
_HTTP_LIBRARIES = ("requests", "httpx", "httpx2", "aiohttp", "urllib3")
_MUTATOR = re.compile("append|extend|insert|pop|remove|update|sort|reverse|fill|write(lines)?|truncate")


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
    yield from _open_files(call)
    if "." in call.function.name or call.function.name == "open":  # no other builtin has an effect
        for kind in (_files, _processes, _network, _state):
            yield from kind(call)


def _files(call: Call) -> Iterator[Effect]:
    name, method = call.function.name, call.method
    if name in _WRITERS or method in _WRITING_METHODS:
        yield from _written(call, 0, expands=True)
    elif name == "pyarrow.parquet.write_table":
        yield from _written(call, 1, expands=True)
    elif name in ("pathlib.Path().write_text", "pathlib.Path().write_bytes"):
        yield from _written(call, 0)
    elif name in _OPENERS or name in _UNSEEN_OPENERS or name == "pathlib.Path().open":
        mode = text(call.argument(1, "mode")) or _UNSEEN_OPENERS.get(name, "r")
        if set(mode) & set("wax+"):
            yield from _written(call, 0, unseen=name in _UNSEEN_OPENERS)
    elif name in _UNSEEN_WRITERS or method in _UNSEEN_METHODS:
        yield from _written(call, _UNSEEN_WRITERS.get(name, 0), unseen=True, expands=True)
    elif name.startswith("pyarrow.") and method in ("delete_file", "delete_dir", "delete_dir_contents"):
        yield Touch("deletes", absolute(text(call.argument(0, "path")), call.values.folder), unseen=True)
    for position, verb in enumerate(_CHANGERS.get(name, ())):
        path = absolute(text(call.argument(position, "path")), call.values.folder)
        if path and not call.has("dir_fd src_dir_fd dst_dir_fd"):
            yield Touch(verb, path)


def _written(call: Call, position: int, *, unseen: bool = False, expands: bool = False) -> Iterator[Effect]:
    target = call.argument(position, _PATH_KEYWORDS)
    path = text(target)
    if path and "://" in path:
        yield upload(path)
        return
    if path and expands:
        path = os.path.expanduser(path)  # noqa: PTH111
    if path := absolute(path, call.values.folder):
        yield Touch("writes to", path, expected=True, unseen=unseen)
    elif (
        unseen
        and target
        and not (isinstance(target, Thing) and re.search("BytesIO|Buffer|open", target.name))
    ):
        yield Touch("writes to", None, unseen=True)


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
    elif name.startswith("get_ipython().") and folder and (script := _escaped(call)):
        yield from shell.read(script, folder)


def _escaped(call: Call) -> str | None:
    """The script of `!command` or a magic. One with Python's variables in it is left to the watch."""
    match call.method, [text(call.argument(position)) for position in range(len(call.node.args))]:
        case "run_cell_magic", ["bash" | "sh", _, cell]:
            return cell
        case "system" | "getoutput", [str(line)]:
            pass
        case "run_line_magic", ["pip" | "conda" | "mamba" | "uv" | "rm" | "mv" | "cp" as magic, str(rest)]:
            line = f"{magic} {rest}"
        case _:
            return None
    return None if re.search(r"\{\w+\}|\$\w", line) else line


def _network(call: Call) -> Iterator[Effect]:
    function, method = call.function, call.method
    if function.library in _HTTP_LIBRARIES and method in ("post", "put", "patch", "delete"):
        yield from request(method, call.beginning(0, "url"))
    elif function.library in _HTTP_LIBRARIES and method in ("request", "stream"):
        yield from request(text(call.argument(0, "method")) or "GET", call.beginning(1, "url"))
    elif function.name == "urllib.request.urlopen" and call.argument(1, "data") not in (None, Thing()):
        yield from request("POST", call.beginning(0, "url"))
    elif function.library == "smtplib" and method in ("sendmail", "send_message"):
        yield irreversible(f"sends mail through {host_of(function.source)}")


def _open_files(call: Call) -> Iterator[Effect]:
    """A file that is already open is written with no audit event."""
    for node in (*call.node.args, *(item.value for item in call.node.keywords)):
        if isinstance(node, ast.Name) and isinstance(given := call.values.of(node), Thing) and given.variable:
            file = call.values.namespace[given.variable]
            if issubclass(type(file), io.IOBase) and not file.closed and file.writable():
                yield Alter("changes", given.variable)


def _state(call: Call) -> Iterator[Effect]:
    name, variable = call.function.name, call.function.variable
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
    elif variable and (_MUTATOR.fullmatch(call.method) or call.has("inplace")):
        yield Alter("changes", variable)
