"""Runs a script as `python script.py` would, for `warpcheck run`."""

from __future__ import annotations

import atexit
import os
import runpy
import sys
import traceback
from typing import NoReturn

from ..harness import errors, lines, session
from ..harness.bridge import command
from ..harness.errors import Blame
from ..harness.session import Line, LoadError, Unjudged
from . import parts


def run(arguments: list[str]) -> NoReturn:
    parts.install()
    atexit.register(command, b"record_statistics")
    sys.path.insert(0, os.path.dirname(os.path.realpath(session.FILE)))
    sys.argv = [session.FILE, *arguments]
    try:
        runpy.run_path(session.FILE, run_name="__main__")
    except Unjudged:
        sys.exit(1)
    except Exception as error:
        _record(error)
        sys.exit(1)
    sys.exit(0)


def _record(error: Exception) -> None:
    blame, message, line = errors.diagnose(error)
    if isinstance(error, LoadError):
        command(b"record_failure", error.our_limit, str(error), error.line)
    elif isinstance(error, SyntaxError) and error.filename == session.FILE:
        where = Line(session.FILE, error.lineno or 0)
        command(b"record_failure", False, f"{type(error).__name__}: {error.msg}", where)
    elif blame is Blame.OURS:
        command(b"limitation", message, line)
    else:
        _print(error)
        session.report("crash", type(error).__name__, f"the script ends with {message}", line)


def _print(error: Exception) -> None:
    """Python's traceback, without the frames that a run on a card would not have."""
    shown = traceback.TracebackException.from_exception(error)
    shown.stack[:] = [
        it for it in shown.stack if not lines.is_ours(it.filename) and "runpy" not in it.filename
    ]
    print(*shown.format(), sep="", end="", file=sys.stderr)
