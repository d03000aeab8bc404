"""The front end's files. A server can hand out `FOLDER` as it is: they are plain ES modules and CSS."""

import re
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "frontend"

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w.]+)";\n', re.MULTILINE)


@cache
def script(entry: str) -> str:
    """Bundle a module with its imports, for a host that takes one text. Top-level names must not clash."""
    sources: dict[str, str] = {}

    def add(name: str) -> None:
        source = (FOLDER / name).read_text(encoding="utf-8")
        for imported in _IMPORT.findall(source):
            add(imported)
        sources.setdefault(name, _IMPORT.sub("", source))

    add(entry)
    return "\n".join(sources.values())


@cache
def styles(*names: str) -> str:
    """Join and minify style sheets.

    `run.css` styles a run's content, and `live.css` adds what `mount` needs.
    """
    text = "".join((FOLDER / name).read_text(encoding="utf-8") for name in names)
    return re.sub(r"\s+", " ", re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL))
