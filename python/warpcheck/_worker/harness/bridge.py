"""The library through which Python reaches the session, the compiler and the executor."""

from __future__ import annotations

import ctypes
import os
from typing import Any

from . import marshalling

# From lib/warpcheck/python/warpcheck/_worker/harness. Under pytest the package's top may lie elsewhere.
PATH = os.path.abspath(os.path.join(__file__, *[".."] * 5, "libwarpcheck_pytorch.so"))

# Calls keep the interpreter's lock, which thereby guards the executor too.
library = ctypes.PyDLL(PATH)

_command = library.warpcheck_command
_command.argtypes = (ctypes.c_char_p, ctypes.c_char_p)
_command.restype = ctypes.POINTER(ctypes.c_int64)


def command(name: bytes, *arguments: Any) -> Any:
    reply = _command(name, marshalling.encode(arguments))
    words = reply[0]
    if not words:
        return None
    value = marshalling.decode(ctypes.string_at(reply, 8 + 8 * words)[8:])
    if type(value) is marshalling.Failure:
        raise RuntimeError(f"{name.decode()}: {value}")
    return value
