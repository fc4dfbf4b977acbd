"""Forks this process into each sandbox whose launcher asks, so that PyTorch is imported once for a batch.

The server runs no code of a user's and reads no request: it forks first. So every program starts from the
same memory, which holds nothing of any other file, and can change only its own copy.
runner/harness/fork_server.h says how the sandboxes lie.
"""

from __future__ import annotations

import ctypes
import fcntl
import gc
import importlib
import marshal
import os
import resource
import signal
import socket
import sys
import tempfile
from pathlib import Path

from .launcher import NAMESPACES, SERVER

_REQUESTS = 3
# From <linux/nsfs.h>, <linux/prctl.h>, <linux/capability.h> and <sys/resource.h>.
_NS_GET_USERNS = 0xB701
_PR_CAPBSET_DROP = 24
_CAPABILITY_VERSION = 0x20080522
_RLIM_NLIMITS = 16

_libc = ctypes.CDLL(None, use_errno=True)


def serve() -> None:
    """Returns in each program's process, with its descriptors, arguments and environment in place.

    A launcher whose connection closes with no answer starts the program itself.
    """
    is_fit = _is_fit_to_fork()
    gc.freeze()  # A collection would copy every page that holds an object.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    requests = socket.socket(fileno=_REQUESTS)
    requests.sendall(b"!")  # The harness waits for this.
    while received := socket.recv_fds(requests, 1, 1)[1]:
        with socket.socket(fileno=received[0]) as launcher:
            if is_fit and os.fork() == 0:
                requests.close()
                try:
                    return _become_program(launcher.detach())
                except BaseException:
                    os._exit(1)
    sys.exit(0)


def _is_fit_to_fork() -> bool:
    """A thread would be lost, and memory that is shared and can be made writable would join all programs."""
    flags = [
        it.split() for it in Path("/proc/self/smaps").read_bytes().splitlines() if it.startswith(b"VmFlags")
    ]
    return len(os.listdir("/proc/self/task")) == 1 and not any(b"ms" in it and b"mw" in it for it in flags)


def _become_program(connection: int) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # Out of the way of the program's own descriptors.
    with socket.socket(fileno=fcntl.fcntl(connection, fcntl.F_DUPFD, SERVER)) as launcher:
        given = socket.recv_fds(launcher, 1, SERVER + len(NAMESPACES))[1]
        with launcher.makefile("rb") as request:
            arguments, environment, folder = marshal.loads(request.read())
        _enter(given[SERVER:])
        _become_child_of_first_process()
        os.setsid()
        os.chdir(folder)
        for limit in range(_RLIM_NLIMITS):
            resource.setrlimit(limit, resource.prlimit(1, limit))
        for target, copy in enumerate([fcntl.fcntl(it, fcntl.F_DUPFD, SERVER) for it in given[:SERVER]]):
            os.dup2(copy, target)
        launcher.sendall(b"%d" % os.getpid())
    for name in os.listdir("/proc/self/fd"):
        os.closerange(max(int(name), SERVER), int(name) + 1)
    sys.argv[:] = arguments
    os.environb.clear()
    os.environb.update(environment)
    tempfile.tempdir = None
    importlib.invalidate_caches()


def _enter(namespaces: list[int]) -> None:
    """Takes on those of the sandbox, and gives up the capabilities that come with entering them."""
    # The sandbox's programs live in a user namespace below the one that owns the others.
    for namespace in (fcntl.ioctl(namespaces[0], _NS_GET_USERNS), *namespaces):
        _checked(_libc.setns(namespace, 0))
    for capability in range(int(Path("/proc/sys/kernel/cap_last_cap").read_text()) + 1):
        _checked(_libc.prctl(_PR_CAPBSET_DROP, ctypes.c_ulong(capability)))
    _checked(_libc.capset((ctypes.c_uint32 * 2)(_CAPABILITY_VERSION), (ctypes.c_uint32 * 6)()))


def _become_child_of_first_process() -> None:
    """Only a child enters a namespace of process ids, and an orphan there is adopted.

    This process keeps the launcher's connection open until that has happened.
    """
    if (child := os.fork()) != 0:
        os.waitpid(child, 0)
        os._exit(0)
    if os.fork() != 0:
        os._exit(0)


def _checked(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
