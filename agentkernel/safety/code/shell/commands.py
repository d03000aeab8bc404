"""The effects of well-known shell commands. Any other command is irreversible."""

import glob
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath

from agentkernel.core.text import one_line
from agentkernel.safety.code.effects import Effect, Touch, Verb, absolute, irreversible, request
from agentkernel.safety.code.shell.words import Command, Word
from agentkernel.safety.risk import Risk

_READERS = frozenset(
    """: [ basename bc cal cat cksum cmp column comm cut df diff dirname du echo egrep exit expand expr false
    fgrep file fold free getconf grep head hexdump id join jq ls lscpu md5sum nl nproc nvidia-smi od paste
    printenv printf ps pwd readlink realpath rev rg seq set sha1sum sha256sum sha512sum sleep stat strings tac
    tail test tr true type uname uptime wait wc whereis which whoami zcat zgrep zipinfo""".split()  # noqa: SIM905
)
_INSTALLERS = ("pip", "pip3", "uv", "conda", "mamba", "micromamba", "apt", "apt-get", "brew", "npm")
_GIT_READERS = (
    *("status", "log", "diff", "show", "blame"),
    *("ls-files", "rev-parse", "describe", "shortlog", "grep"),
)


def effects(command: Command) -> list[Effect]:
    name = re.sub(r"^python[\d.]*$", "python", command.name or "")
    is_known = name in _KNOWN or name in ("python", "node", "R", "java", "gcc")
    if name in _READERS or (is_known and command.arguments in (["--version"], ["--help"])):
        return []
    found = _KNOWN[name](command) if name in _KNOWN else None
    return list(_unknown(command)) if found is None else found


def _unknown(command: Command) -> Iterator[Effect]:
    shown = one_line(" ".join(word or "…" for word in command.words), 60)
    yield irreversible(f"runs `{shown}`, whose effects cannot be told")
    for word in filter(None, command.arguments):
        for path in re.findall(r"[^\s'\"(),;=]+", word):
            if path.strip("/") and len(path) < 250:
                yield from command.touch("writes to" if path.startswith("../") else "may change", [path])


# Each of these gives `None` for a use that it does not understand.
Reading = list[Effect] | None


def _each(verb: Verb, valued: str = "") -> Callable[[Command], Reading]:
    return lambda command: command.touch(verb, command.parse(valued)[1])


def _copy(command: Command) -> Reading:
    options, operands = command.parse()
    if len(operands) < 2 or not options.keys() <= {"-r", "-R", "-f", "-v", "-p", "-n", "-u", "-a", "-i"}:
        return None
    *sources, target = operands
    targets = [target]
    if (folder := absolute(target, command.folder)) and Path(folder).is_dir():
        targets = [source and f"{target}/{source.rstrip('/').rpartition('/')[2]}" for source in sources]
    moved = command.touch("moves", sources) if command.name == "mv" else []
    pairs = zip(sources, targets, strict=False)
    at = partial(absolute, folder=command.folder)
    return moved + [Touch("writes to", at(target), source=at(source)) for source, target in pairs]


def _sort(command: Command) -> Reading:
    return command.touch("writes to", _values(command.parse("-o --output -k -t")[0], "-o --output"))


def _uniq(command: Command) -> Reading:
    return command.touch("writes to", command.parse("-f -s -w")[1][1:])


def _split(command: Command) -> Reading:
    options, operands = command.parse("-l -b -n")
    prefix = absolute([*operands[1:], "x"][0], command.folder)
    if prefix is None or not options.keys() <= {"-l", "-b", "-n", "-d"}:
        return None
    parts = [f"{prefix}aa", *glob.glob(f"{glob.escape(prefix)}??")]  # noqa: PTH207
    return [*command.touch("writes to", parts), Risk("reversible", "runs `split`, which names its own files")]


def _sed(command: Command) -> Reading:
    options, operands = command.parse("-e --expression")
    scripts = [word for word in command.arguments if word not in operands[1:]]
    if "-f" in options or any(re.search(r"(^|[;/}\d$])[gip]*([wW]\s|e$)", word or "w ") for word in scripts):
        return None
    if not options.keys() & {"-i", "--in-place"}:
        return []
    return command.touch("writes to", operands if _values(options, "-e --expression") else operands[1:])


def _awk(command: Command) -> Reading:
    options, operands = command.parse("-F -v")
    if not operands or operands[0] is None or options.keys() - {"-F", "-v"}:
        return None
    program = re.sub(r'"(\\.|[^"\\])*"', '""', operands[0])
    return None if re.search(r"system|print[^;}]*[>|]|\|\s*getline", program) else []


def _find(command: Command) -> Reading:
    words = command.arguments
    first_test = next((i for i, word in enumerate(words) if word and word[0] in "-(!"), len(words))
    found = command.touch("deletes", words[:first_test] or ["."]) if "-delete" in words else []
    for position, word in enumerate(words):
        if word in ("-exec", "-execdir", "-ok", "-okdir"):
            if Command(words[position + 1 :], None).name not in _READERS:
                return None
        elif word and word.startswith(("-fprint", "-fls")):
            return None
    return found


def _gzip(command: Command) -> Reading:
    options, operands = command.parse()
    if options.keys() & {"-c", "--stdout", "-l", "-t"}:
        return []
    unpacks = command.name == "gunzip" or "-d" in options
    results = [path and (path.removesuffix(".gz") if unpacks else f"{path}.gz") for path in operands]
    return command.touch("deletes", [] if "-k" in options else operands) + command.touch("writes to", results)


def _zip(command: Command) -> Reading:
    options, operands = command.parse()
    return command.touch("writes to", operands[:1]) if options.keys() <= {"-r", "-q", "-j", "-9"} else None


def _unzip(command: Command) -> Reading:
    options, operands = command.parse("-d")
    if options.keys() & {"-l", "-p", "-t"}:
        return []
    folder = options.get("-d", ".")
    try:
        with zipfile.ZipFile(absolute(next(iter(operands), None), command.folder) or "") as archive:
            tops = {name.partition("/")[0] for name in archive.namelist()}
    except (OSError, zipfile.BadZipFile):
        tops = {"."}
    return command.touch(
        "writes to", [folder and f"{folder}/{top}" for top in ({"."} if "-j" in options else tops)]
    )


def _tar(command: Command) -> Reading:
    first, *rest = command.arguments or [None]
    options, _ = Command(["tar", f"-{(first or '').lstrip('-')}", *rest], None).parse("-f -C")
    if not options.keys() <= {"-c", "-x", "-t", "-f", "-C", "-z", "-j", "-J", "-v"}:
        return None
    if "-t" in options:
        return []
    return command.touch("writes to", [options.get("-f", "-") if "-c" in options else options.get("-C", ".")])


def _curl(command: Command) -> Reading:
    sending = "-d -F -T --data --data-raw --data-binary --data-urlencode --form --json --upload-file"
    reading = "-X --request -o --output -H --header -A --user-agent -m --max-time --retry -w"
    options, urls = command.parse(f"{sending} {reading}")
    flags = "-s -S -L -f -I -i -k -O --silent --show-error --location --fail --head --compressed"
    if method := next(iter(_values(options, "-X --request")), "POST" if _values(options, sending) else "GET"):
        found = request(method, next(iter(urls), None))
        if found or options.keys() <= {*reading.split(), *flags.split()}:
            outputs = _values(options, "-o --output") + [_base(url) for url in urls if "-O" in options]
            return found + command.touch("writes to", outputs)
    return None


def _wget(command: Command) -> Reading:
    options, urls = command.parse("-O -P --output-document --post-data --post-file")
    if _values(options, "--post-data --post-file"):
        return request("POST", next(iter(urls), None))
    if not options.keys() <= {"-O", "-P", "--output-document", "-q", "--quiet", "-n", "-c", "-v"}:
        return None
    folder = options.get("-P", ".")
    named = [folder and (base := _base(url)) and f"{folder}/{base}" for url in urls]
    return command.touch("writes to", _values(options, "-O --output-document") or named)


def _git(command: Command) -> Reading:
    options, operands = command.parse("-C")
    is_listing = operands in (["branch"], ["remote"], ["tag"]) and options.keys() <= {"-a", "-v", "-r", "-C"}
    if is_listing or (operands and operands[0] in _GIT_READERS and "--output" not in options):
        return []
    return [*_unknown(command), *command.touch("may change", [".git"])]


def _installer(command: Command) -> Reading:
    operands = [word for word in command.parse("--target -t")[1] if word != "pip"]
    if operands and operands[0] in ("list", "show", "freeze", "check", "info"):
        return []
    if operands and (verb := operands[0]) in ("install", "uninstall", "remove"):
        what = one_line(" ".join(filter(None, operands[1:])), 60) or "packages"
        return [irreversible(f"{verb}s {what} with {command.name}")]
    return None


def _python(command: Command) -> Reading:
    if command.arguments[:2] == ["-m", "pip"]:
        return _installer(Command(command.arguments[1:], command.folder))
    return [] if command.arguments == ["-V"] else None


def _values(options: dict[str, Word], names: str) -> list[Word]:
    return [options[name] for name in names.split() if name in options]


def _base(url: Word) -> Word:
    return url and PurePosixPath(url.partition("?")[0]).name


_KNOWN: dict[str, Callable[[Command], Reading]] = {
    "rm": _each("deletes"),
    "rmdir": _each("deletes"),
    "unlink": _each("deletes"),
    "mkdir": _each("creates", "-m"),
    "touch": _each("writes to", "-d -t -r"),
    "tee": _each("writes to"),
    "truncate": _each("writes to", "-s -r"),
    "date": lambda command: None if command.parse("-d")[0].keys() & {"-s", "--set"} else [],
    "chmod": _each("changes"),  # the mode, taken for a path, names nothing
    "cp": _copy,
    "mv": _copy,
    "sort": _sort,
    "uniq": _uniq,
    "split": _split,
    "sed": _sed,
    "awk": _awk,
    "find": _find,
    "gzip": _gzip,
    "gunzip": _gzip,
    "zip": _zip,
    "unzip": _unzip,
    "tar": _tar,
    "curl": _curl,
    "wget": _wget,
    "git": _git,
    "python": _python,
    **dict.fromkeys(_INSTALLERS, _installer),
}
