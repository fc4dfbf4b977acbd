"""Compiles on spare cores the configurations that an autotuner has yet to try.

Forked processes fill the cache from the far end of the list, and nothing waits for them. So they change no
verdict, and what they fail at is met again in its turn. They outlive a check's case, so all that they share
is files: a lock for each core, and a claim on each job.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import signal
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path

from warpcheck._common import dependencies

from ..harness import call, session
from ..harness.bridge import command
from . import compiler

_MOST_HELPERS = 4  # Each takes a few hundred MB.
_FOLDER = Path(session.SCRATCH, "triton-ahead")


def _spare_cores() -> int:
    cores: int = command(b"cores") or len(os.sched_getaffinity(0))
    return cores // int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")) - 1


def compile_rest(launch: str, done: int, jobs: Mapping[int, Callable[[], object]]) -> None:
    """Each job compiles that launch in the configuration of its number. `done` has just been compiled."""
    claims = _FOLDER / hashlib.sha256(ascii(launch).encode()).hexdigest()
    with session.busy(), dependencies.unwatched(), contextlib.suppress(OSError):
        claims.mkdir(parents=True, exist_ok=True)
        _claim(claims, done)
        claimed = set(map(int, os.listdir(claims)))
        # A check gives most cases one configuration. Once a case has had two, it will have them all.
        if call.current is not None and len(claimed) < 2:
            return
        for core in range(min(_spare_cores(), _MOST_HELPERS, len(jobs.keys() - claimed))):
            with open(_FOLDER / f"core-{core}", "w") as lock, contextlib.suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _start(lock.fileno(), claims, jobs)


def _claim(claims: Path, job: int) -> bool:
    try:
        (claims / str(job)).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def _start(lock: int, claims: Path, jobs: Mapping[int, Callable[[], object]]) -> None:
    """The helper is a grandchild, so that neither the user's code nor the watchdog meets it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of a fork among threads. Nothing waits for a helper that hangs.
        if child := os.fork():
            os.waitpid(child, 0)
            return
        try:
            if os.fork() == 0:
                _detach(lock)
                # A claim fails, and so ends this, once the run is over and its scratch folder is gone.
                for number, job in reversed(list(jobs.items())):
                    if _claim(claims, number):
                        with contextlib.suppress(BaseException):
                            job()
        finally:
            os._exit(0)


def _detach(lock: int) -> None:
    os.nice(19)
    # It holds the lock for life as its standard input, and no pipe whose reader would wait for it.
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for target, source in enumerate((lock, nowhere, nowhere)):
        os.dup2(source, target)
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    for crash in (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGABRT):
        signal.signal(crash, signal.SIG_DFL)
    compiler.keep_no_accounts()
