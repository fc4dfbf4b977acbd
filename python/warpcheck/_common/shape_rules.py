"""The shapes of results on meta tensors, for common operators whose meta kernel PyTorch writes in Python.

Those kernels take a second to import, and milliseconds for each call.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

_aten = torch.ops.aten


def pointwise(operator: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """One element gives the result's type."""

    def one(value: Any) -> Any:
        is_tensor = isinstance(value, torch.Tensor)
        return torch.ones([1] * value.dim(), dtype=value.dtype, device="cpu") if is_tensor else value

    dtype = operator(*map(one, args), **{name: one(it) for name, it in kwargs.items()}).dtype
    tensors = [it for it in (*args, *kwargs.values()) if isinstance(it, torch.Tensor)]
    wide = torch.broadcast_tensors(*tensors)[0]
    return args[0] if operator._schema.is_mutable else torch.empty_like(wide, dtype=dtype, device="meta")


def _convolution(x: Any, weight: Any, bias: Any, *settings: Any) -> Any:
    """An empty batch gets PyTorch's checks and the result's other sizes."""

    def sizes(image: Sequence[int], kernel: Sequence[int], offsets: Sequence[int], groups: int) -> Any:
        def hollow(shape: Sequence[int], like: Any) -> Any:
            return None if like is None else torch.zeros((), dtype=like.dtype, device="cpu").expand(shape)

        tensors = hollow((0, *image), x), hollow(kernel, weight), hollow(offsets, bias)
        return torch.convolution(*tensors, *settings[:-1], groups).shape[1:]

    transposed, _, groups = settings[-3:]
    offsets = () if bias is None else bias.shape
    # PyTorch would fill in the whole weight. Where the channels fit, one of each shows the rest.
    channels = _channels_given(x, weight, transposed=transposed, groups=groups)
    if channels and (bias is None or offsets == (channels,)):
        _, *extents = sizes((1, *x.shape[2:]), (1, 1, *weight.shape[2:]), (1,), 1)
    else:
        channels, *extents = sizes(x.shape[1:], weight.shape, offsets, groups)
    if 0 in extents:
        raise RuntimeError(f"Calculated output size is too small: {extents}")
    return x.new_empty((len(x), channels, *extents))


def _channels_given(x: Any, weight: Any, *, transposed: bool, groups: int) -> int:
    """By a convolution. 0 unless its input has those that the weight takes."""
    if not (x.dim() == weight.dim() > 2 and weight.numel() > 0 and groups > 0 and len(weight) % groups == 0):
        return 0
    first, second = len(weight), weight.shape[1] * groups
    taken, given = (first, second) if transposed else (second, first)
    return int(given) if x.shape[1] == taken else 0


def _max_pool3d(x: Any, *settings: Any, **named: Any) -> Any:
    empty = torch.empty((0, 1, *x.shape[-3:]), device="cpu")
    shape = (*x.shape[:-3], *_aten.max_pool3d_with_indices(empty, *settings, **named)[0].shape[-3:])
    return x.new_empty(shape), x.new_empty(shape, dtype=torch.int64)


def _same_shape(name: str, x: Any, *rest: Any, **named: Any) -> Any:
    """For a dense result of the operand's shape. One element gets PyTorch's checks and the type."""
    one = torch.ones([1] * x.dim(), dtype=x.dtype, device="cpu")
    return x.new_empty(x.shape, dtype=getattr(_aten, name)(one, *rest, **named).dtype)


def _logsumexp(x: Any, dims: Sequence[int], keepdim: bool = False) -> Any:
    return x.sum(dims, keepdim, dtype=torch.result_type(x, 1.0))


# A norm gives its two statistics too. PyTorch checks the arguments on its way here, but a layer norm's.
def _batch_norm(x: Any, _weight: Any, _bias: Any, _mean: Any, _var: Any, training: bool, *_rest: Any) -> Any:
    return torch.empty_like(x), *_statistics(x, x.shape[1] if training else 0)


def _layer_norm(x: Any, shape: Sequence[int], weight: Any, bias: Any, _eps: float) -> Any:
    for found in (x.shape[-len(shape) :], *(it.shape for it in (weight, bias) if it is not None)):
        if list(found) != list(shape):
            raise RuntimeError(
                f"Given normalized_shape={list(shape)}, got a tensor that ends in {list(found)}"
            )
    return x.new_empty(x.shape), *_statistics(x, *x.shape[: -len(shape)], *[1] * len(shape))


def _group_norm(
    x: Any, _weight: Any, _bias: Any, batch: int, _c: int, _hw: int, groups: int, _eps: float
) -> Any:
    return x.new_empty(x.shape), *_statistics(x, batch, groups)


def _statistics(x: Any, *shape: int) -> Any:
    return x.new_empty(shape), x.new_empty(shape)


RULES: dict[str, Callable[..., Any]] = {
    "aten::convolution": _convolution,
    "aten::max_pool3d_with_indices": _max_pool3d,
    "aten::logsumexp": _logsumexp,
    "aten::native_batch_norm": _batch_norm,
    "aten::native_layer_norm": _layer_norm,
    "aten::native_group_norm": _group_norm,
    "aten::hardswish": torch.empty_like,
    "aten::flip": lambda x, _dims: torch.empty_like(x),
    "aten::roll": functools.partial(_same_shape, "roll"),
    "aten::_safe_softmax": functools.partial(_same_shape, "_safe_softmax"),
}
