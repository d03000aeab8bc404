"""With this folder on PYTHONPATH, our packages see a Python that lacks what Windows lacks.

Other packages see the real one, since they have already chosen their platform by other means.
"""

import builtins
import os
import re
import shutil
import sys
from types import ModuleType

MODULES = {"fcntl", "grp", "posix", "pty", "pwd", "readline", "resource", "syslog", "termios", "tty"}
MISSING = {
    "os": "fork.*|killpg|[gs]et(e?[ug]id|sid|pg.*|priority)|wait[34]?|waitid|W[A-Z]+|nice|sched_.*|sysconf"
    "|[fl]?chown|[fl]chmod|mkfifo|pread|pwrite|register_at_fork|statvfs|uname|getloadavg|.*xattr"
    "|O_(NOFOLLOW|DIRECTORY|NONBLOCK|CLOEXEC)",
    "signal": "SIG(?!(INT|TERM|ABRT|FPE|ILL|SEGV|_DFL|_IGN)$).*|[gs]etitimer|ITIMER_.*"
    "|alarm|pause|pthread_.*",
    "socket": "AF_UNIX",
    "select": "e?poll",
    "time": "tzset|clock_.*",
}
CHANGED = {
    "os": {"name": "nt"},
    "sys": {"platform": "win32"},
    "shutil": {"which": lambda name, **options: None if name in ("bash", "sh") else shutil.which(name)},
}


class Lacking(ModuleType):
    def __getattribute__(self, name):
        module = super().__getattribute__("__name__")
        if re.fullmatch(MISSING.get(module, ""), name):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return CHANGED.get(module, {}).get(name) or getattr(sys.modules[module], name)

    def __setattr__(self, name, value):
        setattr(sys.modules[self.__name__], name, value)

    def __delattr__(self, name):
        delattr(sys.modules[self.__name__], name)


def importing(name, globals=None, locals=None, fromlist=(), level=0, real=builtins.__import__):
    is_ours = str((globals or {}).get("__name__")).startswith("agentkernel")
    if is_ours and name in MODULES:
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    module = real(name, globals, locals, fromlist, level)
    return Lacking(name) if is_ours and (name in MISSING or name in CHANGED) else module


def no_link(*_, **__):
    raise OSError(1, "A required privilege is not held by the client")


builtins.__import__ = importing
os.symlink = no_link
