"""The device's generators of random numbers. As on a GPU, their numbers are not the CPU's."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

from ..harness.errors import Refusal
from . import placement

_HostGenerator: Any = torch.Generator
_SCRAMBLE = 0x5BD1E995


class _DeviceGenerator(_HostGenerator):  # type: ignore[misc]
    device = placement.CUDA

    def __new__(cls) -> Any:
        return super().__new__(cls)

    def manual_seed(self, seed: int) -> Any:
        return super().manual_seed(seed ^ _SCRAMBLE)

    def initial_seed(self) -> int:
        return int(super().initial_seed() ^ _SCRAMBLE)

    def seed(self) -> int:
        return int(super().seed() ^ _SCRAMBLE)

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


def check_generator(generator: Any, on_device: bool) -> None:
    if isinstance(generator, _DeviceGenerator) != on_device:
        wanted, found = ("cuda", "cpu") if on_device else ("cpu", "cuda")
        raise Refusal(f"Expected a '{wanted}' device type for generator but found '{found}'")


@contextlib.contextmanager
def on_device() -> Iterator[None]:
    """Not every operator takes a generator, so the default one borrows the device's state."""
    hosts = torch.default_generator.get_state()
    torch.default_generator.set_state(_default.get_state())
    try:
        yield
    finally:
        _default.set_state(torch.default_generator.get_state())
        torch.default_generator.set_state(hosts)
