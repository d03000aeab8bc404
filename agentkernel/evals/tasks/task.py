"""One task of an evaluation."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, cast

from agentkernel.core.errors import UsageError
from agentkernel.core.text import one_line
from agentkernel.evals import scorers
from agentkernel.grading import Checkpoint
from agentkernel.grading.score import unwrapped

AnyPath = str | os.PathLike[str]
Scorer = Callable[..., Any]


class BadField(UsageError):
    """A task's field is invalid. It carries the field's name, so that a loader can add the location."""

    def __init__(self, field: str, problem: str, task: str = "A task") -> None:
        super().__init__(field, problem, task)
        self.field, self.problem, self.task = field, problem, task

    def __str__(self) -> str:
        return f"{self.task}: {self.field} {self.problem}"


@dataclass(frozen=True, init=False, repr=False)
class Task:
    """What a team is asked, what it is given, and how it is scored. docs/tasks.md describes the arguments."""

    id: str
    prompt: str
    expected: Any
    files: Mapping[str, Path]
    """Each name in the trial's folder, and the file that is copied there."""
    inputs: Any
    scorer: Scorer | None
    checkpoints: tuple[Checkpoint, ...]
    tags: Mapping[str, Any]

    def __init__(
        self,
        id: str | int,
        prompt: str,
        expected: Any = None,
        files: AnyPath | Iterable[AnyPath] | Mapping[str, AnyPath] = (),
        inputs: Any = None,
        scorer: Scorer | str | None = None,
        checkpoints: Sequence[Checkpoint] = (),
        tags: Mapping[str, Any] | None = None,
    ) -> None:
        name = _id(id)
        try:
            vars(self).update(
                id=name,
                prompt=_prompt(prompt),
                expected=expected,
                files=_files(files),
                inputs=_inputs(inputs),
                scorer=checked_scorer(scorer),
                checkpoints=_checkpoints(checkpoints),
                tags=_tags(tags),
            )
        except BadField as bad:
            raise BadField(bad.field, bad.problem, f"Task {name!r}") from None

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"<Task {self.id}: {one_line(self.prompt, 80)}>"


def _id(given: Any) -> str:
    is_number = hasattr(given, "__index__") and not isinstance(given, bool)
    if not (is_number or (isinstance(given, str) and given.strip())):
        raise BadField("id", f"must be some text or a whole number, not {given!r}.")
    return str(given).strip()


def _prompt(given: Any) -> str:
    if not isinstance(given, str) or not given.strip():
        raise BadField("prompt", f"must be some text, not {one_line(repr(given), 60)}.")
    return given.strip()


def _files(given: Any) -> dict[str, Path]:
    given = [given] if isinstance(given, str | os.PathLike) else () if given is None else given
    if not isinstance(given, Iterable):
        raise BadField("files", f"must be a list of paths, or a dict of names and paths, not {given!r}.")
    files: dict[str, Path] = {}
    for name, path in given.items() if isinstance(given, Mapping) else ((None, path) for path in given):
        if not isinstance(path, str | os.PathLike) or not str(path).strip():
            raise BadField("files", f"must hold paths, not {one_line(repr(path), 60)}.")
        # Links are not followed: in a downloaded data set they lead to files that are named by a hash.
        source = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100
        for inner, file in _within(_name(source.name if name is None else name), source):
            if files.setdefault(inner, file) != file:
                raise BadField("files", f"has two named {inner!r}. Give a dict of names and paths.")
    return files


def _name(given: Any) -> str:
    path = PureWindowsPath(str(given))  # it knows both separators
    if not isinstance(given, str | os.PathLike) or path.anchor or not path.parts or ".." in path.parts:
        raise BadField("files", f"has the name {given!r}, which is not a path inside the trial's folder.")
    return path.as_posix()


def _within(name: str, source: Path) -> Iterator[tuple[str, Path]]:
    if not os.path.isdir(source):  # noqa: PTH112 - Path.is_dir raises for a name that is too long
        yield name, source
        return
    for file in sorted(filter(Path.is_file, source.rglob("*"))):
        yield str(PurePosixPath(name, *file.relative_to(source).parts)), file


def _inputs(given: Any) -> Any:
    if isinstance(given, Mapping):
        for name in given:
            if not (isinstance(name, str) and name.isidentifier()):
                raise BadField("inputs", f"are variables, and {name!r} cannot be a variable's name.")
    return given


def checked_scorer(given: Any) -> Scorer | None:
    if isinstance(given, str) and given.strip().lower() in scorers.__all__:
        given = getattr(scorers, given.strip().lower())
    if given is not None and not callable(given):
        raise BadField(
            "scorer", f"must be a function, or one of {', '.join(scorers.__all__)}, not {given!r}."
        )
    return cast(Scorer | None, given)


def _checkpoints(given: Any) -> tuple[Checkpoint, ...]:
    listed = tuple(given) if isinstance(given, Iterable) else () if given is None else (given,)
    if not all(isinstance(checkpoint, Checkpoint) for checkpoint in listed):
        raise BadField("checkpoints", "must be a list of ak.Checkpoint(name, check, points).")
    names = [checkpoint.name for checkpoint in listed]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise BadField("checkpoints", f"has two named {twice!r}. Rename one.")
    return listed


def _tags(given: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping | None):
        raise BadField("tags", f"must be a dict, such as {{'level': 1}}, not {one_line(repr(given), 60)}.")
    tags = {}
    for name, tag in (given or {}).items():
        value = unwrapped(tag)
        if not isinstance(name, str) or not isinstance(value, str | int | float | None):
            raise BadField("tags", f"become columns, so {name!r} must be a name for one text or number.")
        tags[name] = None if isinstance(value, float) and math.isnan(value) else value
    return tags
