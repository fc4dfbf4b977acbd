"""The device's generators of random numbers. As on a GPU, their numbers are not the CPU's."""

from __future__ import annotations

import contextlib
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import torch

from ..harness.errors import Refusal
from . import placement

_HostGenerator: Any = torch.Generator
_STATE = struct.Struct("QQ")
_DRAW = 4  # An offset is a multiple of it.


class _DeviceGenerator(_HostGenerator):  # type: ignore[misc]
    """Its state is a seed and an offset, as Philox's is, and kernels that draw numbers read both."""

    device = placement.CUDA
    _seed, _offset = 67280421310721, 0  # PyTorch's default.

    def __new__(cls) -> Any:
        return super().__new__(cls)

    def manual_seed(self, seed: int) -> Any:
        self._seed, self._offset = _HostGenerator().manual_seed(seed).initial_seed(), 0
        return self

    def initial_seed(self) -> int:
        return self._seed

    def seed(self) -> int:
        return int(self.manual_seed(super().seed()).initial_seed())

    def get_offset(self) -> int:
        return self._offset

    def set_offset(self, offset: int) -> Any:
        if offset % _DRAW:
            raise Refusal(f"offset must be a multiple of {_DRAW}")
        self._offset = offset
        return self

    def get_state(self) -> torch.Tensor:
        return torch.tensor(list(_STATE.pack(self._seed, self._offset)), dtype=torch.uint8, device="cpu")

    def set_state(self, state: torch.Tensor) -> Any:
        if state.dtype != torch.uint8 or state.numel() != _STATE.size:
            raise Refusal("RNG state is wrong size")
        self._seed, offset = _STATE.unpack(bytes(state.tolist()))
        return self.set_offset(offset)

    def prepare(self, engine: Any) -> None:
        """Seeds the host's generator that makes the next draw."""
        _HostGenerator.manual_seed(engine, zlib.crc32(_STATE.pack(self._seed, self._offset)))

    def advance(self) -> None:
        self._offset += _DRAW

    def clone_state(self) -> Any:
        return _DeviceGenerator().set_state(self.get_state())

    def __reduce__(self) -> Any:
        return _DeviceGenerator, (), self.get_state()

    def __setstate__(self, state: torch.Tensor) -> None:
        self.set_state(state)


class _AnyGenerator(type(_HostGenerator)):  # type: ignore[misc]
    def __call__(cls, device: Any = "cpu") -> Any:
        return _DeviceGenerator() if placement.names_device(device) else _HostGenerator(device)

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, _HostGenerator)


_default = _DeviceGenerator()


def install() -> None:
    vars(torch).update(Generator=_AnyGenerator("Generator", (_HostGenerator,), {"__module__": "torch"}))
    vars(torch.cuda).update(default_generators=(_default,))
    _default.manual_seed(torch.default_generator.initial_seed())


def seed_both(seed: int) -> None:
    torch.default_generator.manual_seed(seed)
    _default.manual_seed(seed)


def draw_from(generator: Any, on_device: bool) -> None:
    """Call it before a function that is given the generator."""
    if isinstance(generator, _DeviceGenerator) != on_device:
        wanted, found = ("cuda", "cpu") if on_device else ("cpu", "cuda")
        raise Refusal(f"Expected a '{wanted}' device type for generator but found '{found}'")
    if on_device:
        generator.prepare(generator)
        generator.advance()


@contextlib.contextmanager
def on_device() -> Iterator[None]:
    """Not every operator takes a generator, so the default one borrows the device's state."""
    hosts = torch.default_generator.get_state()
    _default.prepare(torch.default_generator)
    prepared = torch.default_generator.get_state()
    try:
        yield
    finally:
        if not torch.equal(torch.default_generator.get_state(), prepared):
            _default.advance()
        torch.default_generator.set_state(hosts)
