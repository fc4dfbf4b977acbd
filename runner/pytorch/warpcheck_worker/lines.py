"""Where the user's code is at the moment, and what it calls the tensor that it is making."""

from __future__ import annotations

import functools
import linecache
import os
import re
import sys
import sysconfig
import threading
from types import FrameType

from . import session
from .session import NOWHERE, Line

_OURS = os.path.dirname(__file__) + os.sep
_BESIDE = os.path.dirname(session.FILE) + os.sep
_STANDARD = sysconfig.get_path("stdlib") + os.sep


class _Native(threading.local):
    line = NOWHERE  # Of the C++ that is asking for a service.


native = _Native()


def is_ours(file: str) -> bool:
    return file.startswith(_OURS)


@functools.cache
def is_users(file: str) -> bool:
    """Whether this is the file under test or a module that lies beside it."""
    installed = (
        is_ours(file) or file.startswith(_STANDARD) or "site-packages" in file or "dist-packages" in file
    )
    return file == session.FILE or (file.startswith(_BESIDE) and not installed)


def current() -> Line:
    if native.line.number and not native.line.file.startswith(session.LIB_DIR):
        return native.line
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if is_users(frame.f_code.co_filename):
            return Line(frame.f_code.co_filename, frame.f_lineno)
        frame = frame.f_back
    return NOWHERE


@functools.cache
def result_name(line: Line, operation: str) -> str:
    """ "out" for `auto out = torch::empty_like(x);`."""
    operation = re.escape(operation)
    outermost = rf"[\w.:]*\b{operation}\(|.*\.{operation}\([^()]*\);?\s*$"
    assignment = re.search(rf"(\w+)\s*=\s*(?:{outermost})", linecache.getline(*line))
    return assignment[1] if assignment else f"the result of {operation}"
