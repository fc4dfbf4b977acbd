"""Sets the process up for a user's whole program, and begins each part of it: a script, or a test's phase."""

from __future__ import annotations

import ctypes
import math

from ..device import budget, emulation
from ..extension import builds
from ..harness import lines
from ..harness.bridge import command
from ..triton import triton_import

_locate = ctypes.PYFUNCTYPE(None)(lambda: command(b"script_is_at", lines.current()))
# Never left, so that handlers at exit see the device too.
_modes = emulation.emulated()


def install() -> None:
    begin()
    emulation.install()
    builds.install()
    triton_import.install()
    _modes.__enter__()


def begin(seconds: float = math.inf) -> None:
    """Waits for the device and clears its errors. From here on, work counts towards a budget of `seconds`."""
    command(b"begin_part", seconds * budget.SECOND, ctypes.cast(_locate, ctypes.c_void_p).value)
    budget.begin(seconds)
