"""Launches a compiled kernel on the executor, with its arguments converted as Triton's own launcher does."""

from __future__ import annotations

import ctypes
import inspect
import operator
import struct
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from triton.backends.nvidia import driver as nvidia
from triton.runtime import _allocation

from ..device import host, pace, pinned
from ..harness import call, lines
from ..harness.bridge import command
from ..harness.errors import BadArguments, Refusal, in_pytorch
from ..tensors import buffers
from . import advice, autotune, names, record, sources

# Later versions pass it the launch's own arguments too, and it ignores them.
_UNUSED = (None,) * (len(inspect.signature(nvidia.make_tensordesc_arg).parameters) - 2)


class Kernel(NamedTuple):
    """What Triton calls a function: a kernel that has been loaded."""

    handle: int
    advice: list[str]


def _flattened(name: str, kind: Any, value: Any) -> Iterator[tuple[str, str, Any]]:
    if isinstance(kind, tuple):
        for place, (each, item) in enumerate(zip(kind, value, strict=True)):
            yield from _flattened(f"{name}[{place}]", each, item)
    elif kind != "constexpr":
        yield name, kind, value


def _real(kind: str, value: Any) -> bytes:
    if kind == "fp64":
        return struct.pack("d", value)
    if kind == "fp16":
        return struct.pack("e", value)
    single = bytes(ctypes.c_float(value))
    return single[2:] if kind == "bf16" else single


class _Arguments:
    def __init__(self) -> None:
        self.words: list[Sequence[int]] = []
        self.tensors: dict[str, Tensor] = {}
        self.strides: set[int] = set()  # By the names of their parameters.

    def add(self, name: str, kind: str, value: Any) -> None:
        if kind.startswith(("fp", "bf", "f32")):
            value = _real(kind, value)
        # triton.reinterpret wraps a tensor.
        tensor = value if isinstance(value, Tensor) else getattr(value, "base", None)
        if isinstance(value, bytes):
            self.words.append(array("q", value + bytes(-len(value) % 8)))
        elif isinstance(tensor, Tensor):
            self.words.append((self._address_of(name, tensor),))
        else:
            number = value.data_ptr() if hasattr(value, "data_ptr") else operator.index(value or 0)
            self.words.append((ctypes.c_int64(number).value,))

    def _address_of(self, name: str, tensor: Tensor) -> int:
        with torch._C.DisableTorchFunction():
            if not (buffers.on_device(tensor) or pinned.is_pinned(tensor) or tensor.numel() == 0):
                raise Refusal(f"Pointer argument {name} cannot be accessed from Triton (cpu tensor?)")
            self.tensors[name] = tensor
            return host.address_of(tensor)


def _extent(value: Any) -> int:
    if not hasattr(value, "__index__"):
        raise BadArguments(f"a grid needs integers, not a {type(value).__name__}")
    extent = operator.index(value)
    if not -(1 << 31) <= extent < 1 << 31:
        raise Refusal(f"a grid's size of {extent} does not fit 32 bits")
    return extent


class Launcher:
    def __init__(self, source: Any, metadata: Any) -> None:
        self._signature = source.signature
        self._metadata = metadata

    def __call__(
        self,
        x: Any,
        y: Any,
        z: Any,
        stream: int,
        kernel: Kernel,
        _packed: Any,
        facts: Any,
        enter: Any,
        leave: Any,
        *values: Any,
    ) -> None:
        grid = (_extent(x), _extent(y), _extent(z))
        arguments = self._convert(values)
        programs = grid[0] * grid[1] * grid[2]
        arguments.add("the scratch memory", "*i8", self._scratch(programs, stream))
        arguments.add("the profiler's memory", "*i8", None)
        if enter is not None:
            in_pytorch(enter, (facts,), {})
        if programs > 0 and not autotune.skips_launch():
            self._launch(kernel, grid, stream, arguments)
        if leave is not None:
            in_pytorch(leave, (facts,), {})

    def _convert(self, values: Iterable[Any]) -> _Arguments:
        arguments = _Arguments()
        descriptors = iter(getattr(self._metadata, "tensordesc_meta", None) or ())
        for (parameter, kinds), whole in zip(self._signature.items(), values, strict=True):
            if "stride" in str(parameter).lower() and type(whole) is int:
                arguments.strides.add(whole)
            for name, kind, value in _flattened(str(parameter), kinds, whole):
                if not kind.startswith("tensordesc"):
                    arguments.add(name, kind, value)
                    continue
                for part in in_pytorch(
                    nvidia.make_tensordesc_arg, (value, next(descriptors, None), *_UNUSED), {}
                ):
                    arguments.add(name, "", part)
        return arguments

    def _scratch(self, programs: int, stream: int) -> Any:
        """From the allocator that the user gave triton.set_allocator."""
        metadata = self._metadata
        if metadata.global_scratch_size == 0:
            return None
        size = programs * metadata.num_ctas * metadata.global_scratch_size
        return in_pytorch(_allocation._allocator.get(), (size, metadata.global_scratch_align, stream), {})

    def _launch(self, kernel: Kernel, grid: tuple[int, int, int], stream: int, arguments: _Arguments) -> None:
        pace.count_operation(from_cpp=True)
        metadata, tuning = self._metadata, autotune.current.tuning
        block = (metadata.num_warps * metadata.warp_size, metadata.num_ctas, metadata.shared)
        flags = (metadata.launch_cooperative_grid, metadata.launch_pdl)
        with buffers.plain(), record.amended() as it:
            names.give(arguments.tensors, list(self._signature))
            context = (
                lines.current(),
                tuning.configuration() if tuning else "",
                names.parameters(arguments.tensors),
                sources.has_ignore_comments(),
                advice.on_faults(arguments.tensors),
            )
            # No result of a script's is judged.
            on_code = advice.applicable(kernel.advice if call.current else (), arguments.tensors)
            error = command(
                b"triton_launch", (kernel.handle, grid, *block, *flags, stream), arguments.words, context
            )
            on_arguments = advice.on_arguments(arguments.tensors, arguments.strides, tuning)
            it.advice.update(dict.fromkeys((*on_code, *on_arguments)))
        if error:
            raise Refusal(f"Triton Error [CUDA]: {error}")
