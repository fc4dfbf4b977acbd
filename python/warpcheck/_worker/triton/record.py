"""What the harness learns of a call's Triton kernels: runner::Jit."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator

import triton

from ..harness import call
from ..harness.bridge import command
from ..harness.session import NOWHERE, Line


@dataclasses.dataclass
class Record:
    cost: int = 0
    weight: int = 0
    configurations: int = 0
    picked: dict[str, None] = dataclasses.field(default_factory=dict)  # These two are sets that keep order.
    advice: dict[str, None] = dataclasses.field(default_factory=dict)
    error: str = ""
    error_line: Line = NOWHERE


_record = Record()
_call: call.Call | None = None


def compiler() -> str:
    return f"Triton {triton.__version__} for sm_{triton.runtime.driver.active.get_current_target().arch}"


@contextlib.contextmanager
def amended() -> Iterator[Record]:
    """That of the current call."""
    global _record, _call
    if _call is not call.current:
        _record, _call = Record(), call.current
    it = _record
    yield it
    texts = (" and ".join(it.picked), " ".join(it.advice), it.error)
    command(b"set_jit", (compiler(), it.cost, it.weight, it.configurations, *texts, it.error_line))
