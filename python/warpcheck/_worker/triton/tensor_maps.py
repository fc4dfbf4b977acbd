"""Makes the tensor map behind a TensorDescriptor, which from sm_90 on is the kernel's argument."""

from __future__ import annotations

import ctypes
import functools
import os
from collections.abc import Sequence

from ..harness import session
from ..harness.errors import Refusal

_SIZE = 128  # Of a CUtensorMap.
_MOST_DIMENSIONS = 5


@functools.cache
def _driver() -> ctypes.PyDLL:
    return ctypes.PyDLL(os.path.join(session.LIB_DIR, "libwarpcheck_libraries.so"))


def tiled(
    address: int,
    swizzle: int,
    element_size: int,
    element_type: int,
    block: Sequence[int],
    shape: Sequence[int],
    strides: Sequence[int],
    pads_with_nan: int,
) -> bytes:
    """Triton lists dimensions from the outermost, and CUDA from the innermost, whose stride it leaves out."""
    longs, words = ctypes.c_uint64 * _MOST_DIMENSIONS, ctypes.c_uint32 * _MOST_DIMENSIONS
    extents, box = longs(*reversed(shape)), words(*reversed(block))
    pitches = longs(*(element_size * it for it in reversed(strides[:-1])))
    steps = words(*[1] * len(shape))
    result = ctypes.create_string_buffer(_SIZE)
    layout = (len(shape), ctypes.c_void_p(address), extents, pitches, box, steps)
    if _driver().cuTensorMapEncodeTiled(result, element_type, *layout, 0, swizzle, 0, pads_with_nan):
        raise Refusal("Triton Error [CUDA]: Failed to create tensor map descriptor")
    return result.raw
