"""Keeps a failed allocation from passing for the problem's own answer, such as that a size is invalid."""

from __future__ import annotations

import ctypes


class OutOfMemory(BaseException):
    """Ends the process, past every search that would try the next size."""


def reraise_if_out_of_memory(error: BaseException | None) -> None:
    marks = ("can't allocate memory", "not enough memory", "bad_alloc")
    if isinstance(error, MemoryError) or (
        isinstance(error, RuntimeError) and any(it in str(error) for it in marks)
    ):
        raise OutOfMemory from error


def release_freed_memory() -> None:
    """This process keeps what it frees, which is quicker until hundreds of megabytes lie idle."""
    ctypes.CDLL(None).malloc_trim(0)
