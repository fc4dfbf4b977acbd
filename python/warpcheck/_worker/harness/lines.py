"""Where the user's code is at the moment, and what it calls the tensor that it is making."""

from __future__ import annotations

import ctypes
import functools
import importlib.util
import io
import os
import re
import sys
import sysconfig
import threading
from importlib.machinery import PathFinder
from pathlib import Path
from types import FrameType

import warpcheck

from . import session
from .session import NOWHERE, Line

_OURS = os.path.dirname(warpcheck.__file__) + os.sep
_BESIDE = os.path.dirname(session.FILE) + os.sep
_STANDARD = sysconfig.get_path("stdlib") + os.sep
_INSTALLED = re.compile(r"/(site|dist)-packages/")
# The packages that stand between a user's code and ours, wherever they are installed.
_BETWEEN = ("torch", "triton", "numpy", "_pytest", "pluggy", "xdist", "execnet", "pytest")

_built_packages: list[str] = []


class _Native(threading.local):
    line = NOWHERE  # Of the C++ that is asking for a service.


native = _Native()


def is_ours(file: str) -> bool:
    return file.startswith(_OURS)


def count_as_users(folder: str) -> None:
    """For the modules of a package that was built from the user's sources."""
    _built_packages.append(folder + os.sep)
    is_users.cache_clear()


@functools.cache
def is_users(file: str) -> bool:
    """Whether this is the file under test or a module beside it. A whole program's may lie anywhere."""
    if file == session.FILE or is_ours(file):
        return file == session.FILE
    if file.startswith(tuple(_built_packages)):
        return True
    if not session.WHOLE_PROGRAM:
        return file.startswith(_BESIDE) and not (file.startswith(_STANDARD) or _INSTALLED.search(file))
    # Triton's loader asks before the package is imported.
    specs = (getattr(sys.modules.get(it), "__spec__", None) or PathFinder.find_spec(it) for it in _BETWEEN)
    packages = [os.path.dirname(it.origin) + os.sep for it in specs if it is not None and it.origin]
    is_standard = file.startswith(_STANDARD) and not _INSTALLED.search(file)
    return not (is_standard or file.startswith(("<", session.SCRATCH, *packages)))


def read(file: str) -> str:
    """The text of a source file, also if its comments are in another encoding than it declares."""
    data = Path(file).read_bytes()
    try:
        return importlib.util.decode_source(data)
    except (SyntaxError, UnicodeDecodeError):
        return io.StringIO(data.decode("utf-8-sig", "replace"), newline=None).read()


@functools.cache
def of_file(file: str) -> list[str]:
    """Nothing if it cannot be read."""
    try:
        return read(file).split("\n")
    except OSError:
        return []


def text_of(line: Line) -> str:
    return "".join(of_file(line.file)[line.number - 1 : line.number])


def current() -> Line:
    if native.line.number and not native.line.file.startswith(session.LIB_DIR):
        return native.line
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if is_users(frame.f_code.co_filename):
            return Line(frame.f_code.co_filename, frame.f_lineno)
        frame = frame.f_back
    return NOWHERE


def _number_in_file() -> int:
    line = current()
    return line.number if line.file == session.FILE else 0


# The session calls this when the user's code crashes or hangs.
script_line = ctypes.PYFUNCTYPE(ctypes.c_int)(_number_in_file)


@functools.cache
def result_name(line: Line, operation: str) -> str:
    """ "out" for `auto out = torch::empty_like(x);`."""
    pattern = re.escape(operation)
    outermost = rf"[\w.:]*\b{pattern}\(|.*\.{pattern}\([^()]*\);?\s*$"
    assignment = re.search(rf"(\w+)\s*=\s*(?:{outermost})", text_of(line))
    return assignment[1] if assignment else f"the result of {operation}"
