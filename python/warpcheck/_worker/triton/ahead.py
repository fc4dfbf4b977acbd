"""Compiles on spare cores the configurations that an autotuner has yet to try.

Forked processes fill the cache from the far end of the list, and nothing waits for them. So they change no
verdict, and what they fail at is met again in its turn.
"""

from __future__ import annotations

import contextlib
import os
import signal
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn

from . import compiler

_MOST_HELPERS = 4  # Each takes a few hundred MB.


def _spare_cores() -> int:
    return len(os.sched_getaffinity(0)) // int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")) - 1


@contextlib.contextmanager
def compiling(jobs: Sequence[Callable[[], object]]) -> Iterator[None]:
    """Each job compiles a kernel, and launches none."""
    count = min(_spare_cores(), _MOST_HELPERS, len(jobs))
    helpers = []
    try:
        with warnings.catch_warnings(), contextlib.suppress(OSError):
            warnings.simplefilter("ignore")  # Of a fork among threads. A helper that hangs is killed.
            for k in range(count):
                helpers.append(os.fork() or _help(jobs[::-1][k::count]))
        yield
    finally:
        for helper in helpers:
            with contextlib.suppress(OSError):  # The user's code may reap all children.
                os.kill(helper, signal.SIGKILL)
                os.waitpid(helper, 0)


def _help(jobs: Sequence[Callable[[], object]]) -> NoReturn:
    try:
        os.nice(19)
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, 1)
        os.dup2(nowhere, 2)
        compiler.keep_no_accounts()
        for job in jobs:
            with contextlib.suppress(Exception):
                job()
    finally:
        os._exit(0)
