"""The caching allocator's statistics. Nothing is cached here, so what is reserved is what is allocated."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..tensors.buffers import usage

_IN_BYTES = ("allocated_bytes", "reserved_bytes", "active_bytes", "requested_bytes")
_UNCOUNTED = ("allocation", "segment", "active", "inactive_split", "inactive_split_bytes")


def _statistics(_device: int) -> dict[str, Any]:
    counted = {
        "current": usage.current,
        "peak": usage.peak,
        "allocated": usage.allocated,
        "freed": usage.freed,
    }
    nothing = dict.fromkeys(counted, 0)

    def pools(figures: dict[str, int]) -> dict[str, dict[str, int]]:
        return {"all": figures, "large_pool": figures, "small_pool": nothing}

    return {
        **dict.fromkeys(_IN_BYTES, pools(counted)),
        **dict.fromkeys(_UNCOUNTED, pools(nothing)),
        **dict.fromkeys(("oversize_allocations", "oversize_segments"), nothing),
        **dict.fromkeys(("num_alloc_retries", "num_ooms"), 0),
    }


# By their names in torch._C.
PRIMITIVES: dict[str, Callable[..., Any]] = {
    "_cuda_memoryStats": _statistics,
    "_cuda_resetPeakMemoryStats": lambda _device: setattr(usage, "peak", usage.current),
    "_cuda_resetAccumulatedMemoryStats": lambda _device: vars(usage).update(allocated=0, freed=0),
    "_cuda_emptyCache": lambda: None,
    "_cuda_ipc_collect": lambda: None,
    "_cuda_setMemoryFraction": lambda _fraction, _device: None,
    "_cuda_getAllocatorBackend": lambda: "native",
}
