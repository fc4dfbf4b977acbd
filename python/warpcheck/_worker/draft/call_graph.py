"""Which functions of a library call which, from its disassembly."""

from __future__ import annotations

import re
from pathlib import Path

from warpcheck._native.tools import binutil

_START = re.compile(r"^([\da-f]+) <.*>:$", re.MULTILINE)
_TARGET = re.compile(r"\b([\da-f]+) <([^>+@]*)(?:@plt)?>$", re.MULTILINE)


class CallGraph:
    """A function stands for its offset. To take a function's address counts as a call."""

    def __init__(self, library: Path) -> None:
        _, *parts = _START.split(binutil("objdump", "-d", "--no-show-raw-insn", str(library)))
        self._callees = {
            int(start, 16): {int(offset, 16): name for offset, name in _TARGET.findall(code)}
            for start, code in zip(parts[::2], parts[1::2], strict=True)
        }

    def reached(self, start: int) -> dict[int, str]:
        """With their symbols."""
        found: dict[int, str] = {}
        waiting = [start]
        while waiting:
            callees = self._callees.get(waiting.pop(), {})
            waiting += callees.keys() - found.keys()
            found |= callees
        return found
