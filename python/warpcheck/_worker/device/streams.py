"""The current stream, on which PyTorch's operations are queued, and the runtime's calls about streams."""

from __future__ import annotations

import ctypes
import itertools
from typing import Any

import torch

from ..harness import lines
from ..harness.bridge import command, library
from ..harness.errors import BadArguments, Refusal
from ..harness.session import NOWHERE
from ..tensors import buffers
from ..tensors.buffers import Buffer
from ..tensors.buffers import current as current
from .placement import CUDA

_NON_BLOCKING = 1
_NOT_READY = 600
_POOL_SIZE = 32  # As in PyTorch.


_pool: list[int] = []
_turns = itertools.cycle(range(_POOL_SIZE))
# Until the user's code has a stream of its own, operations are queued without the details that cost time.
are_several = False


def runtime(function: str, *arguments: Any) -> bool:
    """Calls our CUDA runtime, with integers at the width of a pointer. False if a query says "not yet"."""
    status = getattr(library, function)(*(ctypes.c_void_p(a) if isinstance(a, int) else a for a in arguments))
    if status not in (0, _NOT_READY):
        library.cudaGetErrorString.restype = ctypes.c_char_p
        raise Refusal(f"CUDA error: {library.cudaGetErrorString(status).decode()}")
    return bool(status == 0)


def _create(function: str, flags: int) -> int:
    handle = ctypes.c_void_p()
    runtime(function, ctypes.byref(handle), flags)
    return handle.value or 0


def pooled() -> int:
    global are_several
    are_several = True
    turn = next(_turns)
    if turn == len(_pool):
        _pool.append(_create("cudaStreamCreateWithFlags", _NON_BLOCKING))
    return _pool[turn]


def queue_use(buffer: Buffer, who: str, *, writes: bool) -> None:
    if buffer.on_device and buffer.size:
        command(b"queue_use", buffer.handle, current.handle, writes, who)


def _access(tensor: torch.Tensor, who: str, writes: bool, positions: torch.Tensor | None) -> tuple[Any, ...]:
    line = lines.current() if are_several or not buffers.on_device(tensor) else NOWHERE
    listed = None if positions is None else (positions.data_ptr(), positions.numel())
    return (buffers.view_of(tensor), writes, who, line, listed)


def queue_view(
    tensor: torch.Tensor, who: str, *, writes: bool, positions: torch.Tensor | None = None
) -> None:
    """Work on the current stream touches the tensor's elements, or those at `positions` of its storage."""
    buffer = buffers.buffer_of(tensor)
    if buffer.on_device or buffer.pages is not None:
        command(b"queue_view", current.handle, _access(tensor, who, writes, positions))


def use_on_host(tensor: torch.Tensor, who: str, *, writes: bool) -> None:
    if buffers.buffer_of(tensor).pages is not None:
        command(b"use_on_host", _access(tensor, who, writes, None))


def record_stream(tensor: torch.Tensor, handle: int) -> None:
    with buffers.plain():
        buffer = buffers.buffer_of(tensor)
    if not buffer.on_device:
        raise BadArguments("Could not run 'aten::record_stream' with arguments from the 'CPU' backend.")
    command(b"record_stream", buffer.handle, handle)


def synchronize() -> None:
    runtime("cudaStreamSynchronize", current.handle)


class Event:
    """Stands in for torch.cuda.Event."""

    def __init__(self, *_flags: bool, **_named_flags: bool) -> None:
        self.cuda_event = _create("cudaEventCreateWithFlags", 0)

    def record(self, stream: Stream | None = None) -> None:
        runtime("cudaEventRecord", self.cuda_event, (stream or current_stream()).cuda_stream)

    def wait(self, stream: Stream | None = None) -> None:
        runtime("cudaStreamWaitEvent", (stream or current_stream()).cuda_stream, self.cuda_event, 0)

    def synchronize(self) -> None:
        runtime("cudaEventSynchronize", self.cuda_event)

    def query(self) -> bool:
        return runtime("cudaEventQuery", self.cuda_event)

    def elapsed_time(self, _end: Event) -> float:
        return 1.0


class Stream:
    """Stands in for torch.cuda.Stream."""

    device = CUDA
    device_index = 0

    def __init__(self, device: object = None, priority: int = 0, *, handle: int | None = None) -> None:
        self.priority = priority
        self.cuda_stream = pooled() if handle is None else handle
        self._outer: list[int] = []

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and self.cuda_stream == other.cuda_stream

    def __hash__(self) -> int:
        return self.cuda_stream

    def __repr__(self) -> str:
        return f"<torch.cuda.Stream device={CUDA} cuda_stream={self.cuda_stream:#x}>"

    @property
    def stream_id(self) -> int:
        return self.cuda_stream

    @staticmethod
    def priority_range() -> tuple[int, int]:
        return 0, -3

    def __enter__(self) -> Stream:
        self._outer.append(current.handle)
        current.handle = self.cuda_stream
        return self

    def __exit__(self, *_error: object) -> None:
        current.handle = self._outer.pop()

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        event.wait(self)

    def wait_stream(self, stream: Stream) -> None:
        self.wait_event(stream.record_event())

    def synchronize(self) -> None:
        runtime("cudaStreamSynchronize", self.cuda_stream)

    def query(self) -> bool:
        return runtime("cudaStreamQuery", self.cuda_stream)


class ExternalStream(Stream):
    def __init__(self, stream_ptr: int, device: object = None) -> None:
        global are_several
        are_several = True
        super().__init__(device, handle=stream_ptr)


def current_stream(device: object = None) -> Stream:
    return Stream(device, handle=current.handle)


def default_stream(device: object = None) -> Stream:
    return Stream(device, handle=0)


def set_stream(stream: Stream) -> None:
    current.handle = stream.cuda_stream
