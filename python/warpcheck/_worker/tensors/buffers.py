"""Ties each PyTorch storage to the executor's record of its bytes, their states and its device address.

Every tensor is really a CPU tensor. A dense buffer shares its memory with the executor. A virtual one has no
memory: PyTorch keeps only its views' sizes and strides, and the executor computes its bytes from a rule.
"""

from __future__ import annotations

import contextlib
import enum
import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch

from ..harness.bridge import command
from ..harness.errors import Refusal
from ..harness.marshalling import INTEGER, INTEGERS, LIST, Words
from ..harness.session import NOWHERE, WHOLE_PROGRAM, Line


class State(enum.IntEnum):
    """executor::ByteState."""

    DEFINED = 0
    UNWRITTEN = 1
    UNKNOWN = 2
    COMPUTED = 13


class Taint(enum.IntFlag):
    """What a buffer's contents derive from."""

    NONE = 0
    INPUT = 1
    KERNEL = 2  # A buffer whose address the user's code took.
    COMPUTED = 4  # One of PyTorch's operations.
    WORK = 8  # Values that a kernel made.


class Label(NamedTuple):
    name: str
    is_input: bool = False
    line: Line = NOWHERE  # That made it.
    is_provisional: bool = False  # The line gave it no name.


class Origin(NamedTuple):
    """Of uninitialised values."""

    what: str
    lines: list[Line]


class _Usage:
    """Of the device's memory, in bytes."""

    current = peak = allocated = freed = 0

    def change(self, size: int, sign: int) -> None:
        rounded = -(-size // 512) * 512  # As by the caching allocator.
        self.current += sign * rounded
        self.peak = max(self.peak, self.current)
        self.allocated += rounded * (sign > 0)
        self.freed += rounded * (sign < 0)


class _CurrentStream(threading.local):
    handle = 0  # As the runtime gave it. A new buffer belongs to this stream.


current = _CurrentStream()
usage = _Usage()

CPU = torch.device("cpu")
_ELEMENT_NAMES = {torch.float32: "float", torch.float64: "double", torch.int32: "int", torch.uint8: "byte"}
# No process has this address, so an operation that slipped past us cannot compute with made-up values.
_NO_MEMORY = 1 << 60
_DEVICE_LIMIT = 1 << 38  # GlobalMemory::max_size

DENSE_ELEMENTS = 1 << 22
FULL_DENSE_ELEMENTS = 1 << 26
dense_elements = _DEVICE_LIMIT if WHOLE_PROGRAM else DENSE_ELEMENTS


class Buffer:
    """Lives as long as its storage. It is on the device if it has a label."""

    handle = 0
    pinned = False
    pages: torch.Tensor | None = None  # Owns a pinned buffer's memory.
    origin: Origin | None = None  # If an operation has handed uninitialised values on to it.

    def __init__(self, tensor: torch.Tensor, state: State, label: Label | None) -> None:
        storage = tensor.untyped_storage()
        self.memory: int = torch._C.StorageBase.data_ptr(storage)
        self.size: int = storage.nbytes()
        self.virtual = self.memory == _NO_MEMORY
        self.label = label
        self.on_device = label is not None
        self.taint = Taint.NONE
        self.exposed = False  # The user's code has its address.
        described = None
        if label is not None:
            element = _ELEMENT_NAMES.get(tensor.dtype) or f"{type_name(tensor.dtype)} element"
            described = ((label.name, element, tensor.element_size()), label.is_input, current.handle)
        # An empty storage has a null pointer, which would ask for a virtual buffer.
        memory = 0 if self.virtual else self.memory or 1
        self.address: int
        self.handle, self.address = command(b"new_buffer", memory, self.size, int(state), described)
        storage.__dict__["warpcheck"] = self
        usage.change(self.size * self.on_device, 1)

    def __del__(self) -> None:
        if self.handle:
            usage.change(self.size * self.on_device, -1)
            command(b"delete_buffer", self.handle)

    def is_defined(self) -> bool:
        return not self.virtual and command(b"is_defined", self.handle, self.size)

    def rename(self, name: str, *, is_provisional: bool = False) -> None:
        """An input keeps its name, and a provisional name replaces only another."""
        label = self.label
        if label is not None and not label.is_input and (label.is_provisional or not is_provisional):
            self.label = label._replace(name=name, is_provisional=is_provisional)
            command(b"rename_buffer", self.handle, name)


def is_defined(tensor: torch.Tensor) -> bool:
    return buffer_of(tensor).is_defined()


def type_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def of_storage(storage: torch.UntypedStorage) -> Buffer | None:
    buffer: Buffer | None = storage.__dict__.get("warpcheck")
    return buffer


def find(tensor: torch.Tensor) -> Buffer | None:
    try:
        return of_storage(tensor.untyped_storage())
    except NotImplementedError:  # It is sparse, or torch.func has wrapped it.
        functorch = torch._C._functorch
        return (
            find(functorch.get_unwrapped(tensor)) if functorch.is_functorch_wrapped_tensor(tensor) else None
        )


def buffer_of(tensor: torch.Tensor) -> Buffer:
    """A storage that we did not see being made, as of a NumPy array, is the host's."""
    return find(tensor) or Buffer(tensor, State.DEFINED, None)


def on_device(tensor: torch.Tensor) -> bool:
    buffer = find(tensor)
    return buffer is not None and buffer.on_device


@contextlib.contextmanager
def plain() -> Iterator[None]:
    """PyTorch as it is, without our modes."""
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        yield


def dense_strides(shape: Sequence[int], order: Sequence[int] | None = None) -> list[int]:
    """Strides without gaps. `order` lists the dimensions from the outermost."""
    strides = [0] * len(shape)
    step = 1
    for dim in reversed(range(len(shape)) if order is None else order):
        strides[dim] = step
        step *= max(shape[dim], 1)
    return strides


def storage_span(shape: Sequence[int], strides: Sequence[int]) -> int:
    return (
        0
        if 0 in shape
        else 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=False))
    )


def over_memory(
    address: int, shape: Sequence[int], strides: Sequence[int], dtype: torch.dtype
) -> torch.Tensor:
    storage = torch._C._construct_storage_from_data_pointer(
        address, CPU, storage_span(shape, strides) * dtype.itemsize
    )
    return torch.empty(0, dtype=dtype).set_(storage, 0, shape, strides)


def allocate(
    shape: Sequence[int], strides: Sequence[int], dtype: torch.dtype, state: State, label: Label | None
) -> torch.Tensor:
    """A new tensor, dense or virtual as suits its size."""
    elements = storage_span(shape, strides)
    if elements * dtype.itemsize > _DEVICE_LIMIT:
        raise Refusal(f"CUDA out of memory. Tried to allocate {elements * dtype.itemsize >> 30} GiB")
    if elements > dense_elements:
        tensor = over_memory(_NO_MEMORY, shape, strides, dtype)
    else:
        tensor = torch.empty_strided(shape, strides, dtype=dtype)
    Buffer(tensor, state, label)
    return tensor


def view_of(tensor: torch.Tensor) -> Words:
    """A BufferView of the bridge. Every operation makes several, so it is encoded here in one go."""
    head = (INTEGER, buffer_of(tensor).handle, INTEGER, tensor.element_size())
    return Words((LIST, 5, *head, INTEGER, int(tensor.storage_offset()), *layout_of(tensor)))


def layout_of(tensor: torch.Tensor) -> tuple[int, ...]:
    """Its sizes and its strides, encoded."""
    rank = tensor.dim()
    return (INTEGERS, rank, *tensor.shape, INTEGERS, rank, *tensor.stride())


def copy(
    target: torch.Tensor, source: torch.Tensor, lowest: int | None = None, highest: int | None = None
) -> None:
    """Copies values and states. Outside the given diagonals it writes zeros."""
    command(b"copy", view_of(target), view_of(source.expand(target.shape)), lowest, highest)


def dense_copy(tensor: torch.Tensor) -> torch.Tensor:
    result = torch.empty(tensor.shape, dtype=tensor.dtype)
    copy(result, tensor)
    return result


def mark(tensor: torch.Tensor, state: State) -> None:
    if buffer_of(tensor).virtual:
        copy(tensor, allocate((), (), tensor.dtype, state, None))
    else:
        command(b"mark", view_of(tensor), int(state))


def states_of(tensor: torch.Tensor) -> torch.Tensor:
    """The state of each element of a dense tensor."""
    states = torch.empty(tensor.shape, dtype=torch.uint8)
    command(b"read_states", view_of(tensor), states.data_ptr())
    return states


def set_states(tensor: torch.Tensor, states: torch.Tensor) -> None:
    states = states.expand(tensor.shape).contiguous()
    command(b"write_states", view_of(tensor), states.data_ptr())
