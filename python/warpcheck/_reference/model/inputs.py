"""Runs get_inputs with a say in its random draws, so that other values keep the structure that it gives."""

from __future__ import annotations

import random
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch.overrides import TorchFunctionMode

# The range of ordinary values of each real-valued draw.
_REAL = {torch.rand: (0, 1), torch.rand_like: (0, 1), torch.randn: (-2, 2), torch.randn_like: (-2, 2)}
_FACTORIES = {*_REAL, torch.randint, torch.randint_like, torch.randperm}
_OTHER_DRAWS = frozenset(
    ("bernoulli", "bernoulli_", "exponential_", "multinomial", "normal", "normal_", "random_", "uniform_")
)
_EMPTY = {torch.empty, torch.empty_like, torch.empty_strided, torch.Tensor.new_empty}
_CONSTANTS = (torch.empty, torch.zeros, torch.ones, torch.full)
# No input that is built by itself has more elements, so a larger constant is another input's.
_LARGEST_BUILT = 1 << 26

# What a tensor of `torch.empty` holds for the reference. Every type has this number.
BLANK = 96


class Pinned(float):
    """An argument that no case may vary."""


def is_scalar(argument: Any) -> bool:
    return isinstance(argument, float) and not isinstance(argument, Pinned)


class Draw(NamedTuple):
    tensor: torch.Tensor
    usual: tuple[float, float] | None  # None if a case cannot choose its values.
    independent: bool  # Whole numbers, each drawn by itself.


class OffTheGpu(TorchFunctionMode):  # type: ignore[misc, unused-ignore]
    """Leaves on the default device what the problem would put on a GPU."""

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        if func is torch.Tensor.cuda:
            return args[0]
        options = {key: it for key, it in (kwargs or {}).items() if not (key == "device" and _is_gpu(it))}
        if func is torch.Tensor.to:
            args = [args[0].device if _is_gpu(it) else it for it in args]
        # What an operation writes to `out` would not be seen as its result.
        if isinstance(out := options.get("out"), torch.Tensor):
            del options["out"]
            result = self.call(func, args, options)
            return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)
        return self.call(func, args, options)

    def call(self, func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        return func(*args, **kwargs)


def _is_gpu(device: Any) -> bool:
    return isinstance(device, (str, torch.device)) and str(device).startswith("cuda")


class Draws(OffTheGpu):
    """Numbers the draws. Each has a seed of its own, so that one can change while the others stay."""

    def __init__(
        self,
        seed: int = 0,
        *,
        reseeded: int | None = None,
        seeds: Mapping[int, int] | None = None,
        given: Mapping[int, torch.Tensor] | None = None,
        only: Collection[int] | None = None,
    ) -> None:
        super().__init__()
        self._seed = seed
        self._reseeded = reseeded
        self._seeds = seeds or {}  # Of the draws that do not follow `seed`.
        self._given = given or {}
        self._only = only  # The others get no values, and so take no memory.
        self.made: list[Draw] = []

    def run(self, get_inputs: Callable[[], Any]) -> list[Any]:
        seed_everything(self._seed)
        with self:
            arguments = get_inputs()
        if not isinstance(arguments, (list, tuple)):
            raise TypeError(f"get_inputs must return a list, not {type(arguments).__name__}")
        return list(arguments)

    def call(self, func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if kwargs.get("device") is not None and torch.device(kwargs["device"]).type == "cpu":
            del kwargs["device"]
        if self._only is not None and func in _CONSTANTS:
            shaped = func(*args, **{**kwargs, "device": "meta"})
            if shaped.numel() > _LARGEST_BUILT:
                return shaped
        if func in _EMPTY:
            tensor = func(*args, **kwargs)
            if not tensor.is_meta:
                tensor.data.fill_(BLANK)
            return tensor
        if func not in _FACTORIES and getattr(func, "__name__", "") not in _OTHER_DRAWS:
            return func(*args, **kwargs)
        number = len(self.made)
        seed = self._seeds.get(number, self._seed)
        torch.default_generator.manual_seed(hash((seed, number, number == self._reseeded)))
        kwargs.pop("generator", None)
        if self._only is not None and number not in self._only and func in _FACTORIES:
            kwargs["device"] = "meta"
        tensor = func(*args, **kwargs)
        if number in self._given:
            tensor = self._given[number].to(tensor.dtype, copy=True).reshape(tensor.shape)
        self.made.append(Draw(tensor, _REAL.get(func), func is torch.randint or func is torch.randint_like))
        return tensor


def seed_everything(seed: int) -> None:
    torch.default_generator.manual_seed(seed)
    random.seed(seed)
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed(seed)


def tensors_of(arguments: Sequence[Any]) -> list[torch.Tensor]:
    return [it for it in arguments if isinstance(it, torch.Tensor)]


def same_values(a: torch.Tensor, b: torch.Tensor) -> bool:
    """NaN too is equal to itself here. PyTorch compares few types but the common ones."""
    pairs = zip(in_doubles(a), in_doubles(b), strict=True)
    return a.shape == b.shape and all(torch.equal(x.nan_to_num(), y.nan_to_num()) for x, y in pairs)


def in_doubles(tensor: torch.Tensor) -> Iterator[torch.Tensor]:
    """Piece by piece, since a few copies of a large layer would take gigabytes."""
    return (it.double() for it in tensor.detach().reshape(-1).split(1 << 20))
