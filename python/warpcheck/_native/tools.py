"""Runs the compiler and binutils, and says what can go wrong in a call."""

from __future__ import annotations

import os
import shutil
import subprocess
import sysconfig


class Mistake(TypeError):
    """The caller named no function of the sources, or gave it arguments that it does not take."""


class BuildError(RuntimeError):
    """The sources do not compile or link."""

    def __init__(self, message: str, place: tuple[str, int] = ("", 0)) -> None:
        super().__init__(message)
        self.place = place  # A file and a line.


class Declined(RuntimeError):
    """The function returned an error or threw, or an argument is beyond what its parameter can hold."""


class Unsupported(NotImplementedError):
    """Its text reads after "warpcheck lacks"."""


def run(*command: str) -> str:
    """Gives the program's output. Raises BuildError."""
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, env={**os.environ, "LC_ALL": "C"}
    )
    if done.returncode != 0:
        raise BuildError(os.fsdecode(done.stdout + done.stderr).strip())
    return os.fsdecode(done.stdout)


def binutil(name: str, *arguments: str) -> str:
    # conda's are named as its compiler is.
    machine = sysconfig.get_platform().partition("-")[2]
    program = shutil.which(name) or shutil.which(f"{machine}-conda-linux-gnu-{name}")
    if program is None:
        raise BuildError(f"{name} was not found on PATH: install binutils")
    return run(program, *arguments)
