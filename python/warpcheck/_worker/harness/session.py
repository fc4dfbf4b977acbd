"""The file under test, and what the worker can tell the harness about it."""

from __future__ import annotations

import contextlib
import enum
import os
from collections.abc import Callable, Iterator
from typing import NamedTuple, NoReturn

from .bridge import command


class Callee(enum.IntEnum):
    """runner::Callee."""

    MODEL_NEW = 0
    MODEL = 1
    SPECS = 2
    REFERENCES = 3


FILE: str
SCRATCH: str
LIB_DIR: str
ENTRY: str  # The bound function to call, if FILE is a .cu file.
INSTRUMENTED: bool  # BuildOptions::instrument_host.
arch: int  # Of the last extension that was built.
FILE, SCRATCH, LIB_DIR, ENTRY, INSTRUMENTED, arch, _callee = command(b"setup")
CALLEE = Callee(_callee)
# A script or a test suite runs, and no harness makes calls. FILE is the script, or in the suite's root.
WHOLE_PROGRAM: bool = command(b"is_whole_program")


class Line(NamedTuple):
    file: str = ""
    number: int = 0


NOWHERE = Line()


class LoadError(RuntimeError):
    """The file cannot be run. A RuntimeError, as PyTorch's own report of a failed build is."""

    def __init__(self, message: str, line: Line = NOWHERE, *, our_limit: bool = False) -> None:
        super().__init__(message)
        self.line = line
        self.our_limit = our_limit


class Unjudged(BaseException):
    """Unwinds a call of which nothing more can be judged, past the user's `except Exception`."""


# The class that is raised. A test runner may put a subclass here that it knows as a skip.
unjudged: Callable[[str], Unjudged] = Unjudged


def fail(error: LoadError) -> NoReturn:
    if WHOLE_PROGRAM:
        command(b"record_failure", error.our_limit, str(error), error.line)
        raise unjudged(str(error))
    command(b"fail", error.our_limit, str(error), error.line)
    os._exit(1)


def require_build_tools() -> None:
    """No `except` of the user's may take their absence for a build that failed."""
    if missing := command(b"missing_tool"):
        fail(LoadError(missing))


def report(kind: str, variant: str, message: str, line: Line) -> None:
    command(b"finding", kind, message, variant, line)


def lack(what: str, line: Line) -> NoReturn:
    """Ends the call as beyond us. `what` reads after "warpcheck lacks"."""
    command(b"limitation", what, line)
    raise unjudged(f"warpcheck lacks {what}")


def unknown_reached_host() -> NoReturn:
    if WHOLE_PROGRAM:
        lack(
            "the values that the host reads here, which follow from a failed launch or uninitialised data",
            NOWHERE,
        )
    command(b"unknown_reached_host")
    raise Unjudged


@contextlib.contextmanager
def busy() -> Iterator[None]:
    """Keeps slow work of our own from counting towards a hang."""
    command(b"busy", True)
    try:
        yield
    finally:
        command(b"busy", False)
