"""Telling, from the stack, a library's own housekeeping from what the code asked it to do."""

import os
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from agentkernel.safety.code.effects import Effect, Touch
from agentkernel.world.variables.users_code import is_users_module, modules_that

_STANDARD = (sysconfig.get_path("stdlib") + os.sep, "<frozen ")


# Whatever these do, they do for themselves.
_HOUSEKEEPERS = (
    "importlib._bootstrap",  # bytecode, and what an installed library sets up as it is imported
    "ctypes.util.",
    "logging.StreamHandler.emit",  # to a log that was open already
    "platform.",
    "uuid.",
    "tempfile.TemporaryDirectory._cleanup",  # garbage collection
    "tempfile._TemporaryFileCloser.__del__",
    "multiprocessing.forkserver.",
    "multiprocessing.heap.",
    "multiprocessing.resource_tracker.",
    "multiprocessing.util.",
    "concurrent.futures.process._ExecutorManagerThread.",
    "matplotlib._get_config_or_cache_dir",
    "matplotlib.font_manager.",
    "matplotlib.texmanager.",
    "matplotlib.dviread.",
    "joblib._memmapping_reducer.",
    "joblib.externals.loky.backend.",
    "threadpoolctl.",
    "cpuinfo.",
)
_CACHES = (".cache", "Library/Caches", "scikit_learn_data", "seaborn-data", "nltk_data")


def is_housekeeping(effect: Effect, frame: FrameType | None) -> bool:
    frames = list(library_frames(frame))
    if any(name_of(frame).startswith(_HOUSEKEEPERS) for frame in frames):
        return True
    if not isinstance(effect, Touch) or effect.path is None or not any(map(_is_third_party, frames)):
        return False
    caches = [Path.home() / name for name in _CACHES]
    return any(map(effect.real.is_relative_to, [*caches, os.environ.get("XDG_CACHE_HOME") or caches[0]]))


def is_loading_code(frame: FrameType | None) -> bool:
    names = map(name_of, library_frames(frame))
    return any(name.startswith(("importlib.", "_frozen_importlib", "linecache.")) for name in names)


def library_frames(frame: FrameType | None) -> Iterator[FrameType]:
    """From `frame` outwards, as far as the nearest code that is not a library's."""
    while (frame := past_wrappers(frame)) and is_library(frame):
        yield frame
        frame = frame.f_back


def past_wrappers(frame: FrameType | None) -> FrameType | None:
    """The nearest frame that is not the watch's own."""
    while frame and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return frame


def users_namespaces() -> list[dict[str, Any]]:
    """The globals of the modules that are not installed libraries."""
    modules = map(sys.modules.get, modules_that(is_users_module))
    return [vars(module) for module in modules if type(module) is ModuleType]


def is_library(frame: FrameType) -> bool:
    if name_of(frame).startswith(("agentkernel.", "__main__.")):
        return False
    return frame.f_code.co_filename.startswith(_STANDARD) or _is_third_party(frame)


def name_of(frame: FrameType) -> str:
    return f"{frame.f_globals.get('__name__')}.{frame.f_code.co_qualname}"


def _is_third_party(frame: FrameType) -> bool:
    return "site-packages" in frame.f_code.co_filename or "dist-packages" in frame.f_code.co_filename
