"""Makes the tensor map behind a TensorDescriptor, which from sm_90 on is the kernel's argument."""

from __future__ import annotations

import ctypes
import functools
import os
from collections.abc import Sequence
from typing import Any

from ..harness import session
from ..harness.errors import Refusal

_SIZE = 128  # Of a CUtensorMap.
_MOST_DIMENSIONS = 5


@functools.cache
def _driver() -> ctypes.PyDLL:
    return ctypes.PyDLL(os.path.join(session.LIB_DIR, "libwarpcheck_libraries.so"))


def _array(kind: Any, values: Sequence[int]) -> Any:
    """Triton lists dimensions from the outermost, and CUDA from the innermost."""
    return (kind * _MOST_DIMENSIONS)(*reversed(values))


def _tensor(address: int, element_size: int, shape: Sequence[int], strides: Sequence[int]) -> tuple[Any, ...]:
    """CUDA leaves out the innermost stride."""
    pitches = _array(ctypes.c_uint64, [element_size * it for it in strides[:-1]])
    return len(shape), ctypes.c_void_p(address), _array(ctypes.c_uint64, shape), pitches


def _encode(function: Any, *arguments: Any) -> bytes:
    result = ctypes.create_string_buffer(_SIZE)
    if function(result, *arguments):
        raise Refusal("Triton Error [CUDA]: Failed to create tensor map descriptor")
    return result.raw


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
    tensor = _tensor(address, element_size, shape, strides)
    box = _array(ctypes.c_uint32, block), _array(ctypes.c_uint32, [1] * len(shape))
    return _encode(
        _driver().cuTensorMapEncodeTiled, element_type, *tensor, *box, 0, swizzle, 0, pads_with_nan
    )


def im2col(
    address: int,
    swizzle: int,
    element_size: int,
    element_type: int,
    block: Sequence[int],
    shape: Sequence[int],
    strides: Sequence[int],
    pads_with_nan: int,
    lower_corner: Sequence[int],
    upper_corner: Sequence[int],
    steps: Sequence[int],
) -> bytes:
    tensor = _tensor(address, element_size, shape, strides)
    corners = _array(ctypes.c_int, lower_corner), _array(ctypes.c_int, upper_corner)
    pixels, channels = block
    box = *corners, channels, pixels, _array(ctypes.c_uint32, steps)
    return _encode(
        _driver().cuTensorMapEncodeIm2col, element_type, *tensor, *box, 0, swizzle, 0, pads_with_nan
    )
