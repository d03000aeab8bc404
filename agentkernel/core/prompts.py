"""Prompts: Jinja files in a `prompts` folder beside the code that uses them, and the user's versions."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from agentkernel.core.errors import UsageError


@cache
def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parents[1].glob("*/prompts/*.jinja"))}


class Prompts:
    """`overrides` maps a prompt's name to its text, or is a folder of NAME.jinja files."""

    def __init__(self, overrides: Mapping[str, str] | str | os.PathLike[str] | None = None) -> None:
        if isinstance(overrides, str | os.PathLike):
            overrides = _texts_in(Path(overrides).expanduser())
        elif not isinstance(overrides, Mapping | None):
            raise UsageError(
                f"prompts takes a dict of texts or a folder, not this {type(overrides).__name__}."
            )
        self.overrides = dict(overrides or {})
        for name, text in self.overrides.items():
            if name not in built_in():
                raise UsageError(f"There is no prompt named {name!r}. The prompts: {', '.join(built_in())}.")
            if not isinstance(text, str):
                raise UsageError(f"Your prompt {name!r} must be a text, not this {type(text).__name__}.")

    def render(self, name: str, /, **values: Any) -> str:
        import jinja2

        if name not in self.overrides:
            return str(_template(_source(name)).render(values)).strip()
        try:
            return str(_template(self.overrides[name]).render(values)).strip()
        except jinja2.TemplateError as error:
            raise UsageError(
                f"Your prompt {name!r} failed: {error}. It is given: {', '.join(values)}."
            ) from error


def _texts_in(folder: Path) -> dict[str, str]:
    if not folder.is_dir():
        raise UsageError(f"prompts takes a dict of texts or a folder, and {folder} is not a folder.")
    texts = {}
    for path in sorted(folder.glob("*.jinja")):
        try:
            texts[path.stem] = path.read_text("utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise UsageError(f"Your prompt {path} cannot be read as UTF-8 text: {error}.") from error
    return texts


@cache
def _source(name: str) -> str:
    return built_in()[name].read_text("utf-8")


@cache
def _template(source: str) -> Any:
    import jinja2

    return jinja2.Template(source, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
