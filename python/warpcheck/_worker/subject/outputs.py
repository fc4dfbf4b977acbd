"""Finds a call's outputs: its results, and then what it has changed in place or its gradients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from warpcheck._specs.calling import FlatCall

from ..harness.call import Call, values_of
from . import models
from .backward import Backward


class Outputs(NamedTuple):
    results: list[Any]
    others: list[Tensor | None]  # One for each source. None if the file has no counterpart.


def run(call: Call, model: Any, tensors: Sequence[Tensor]) -> Outputs:
    """Call it with autograd off."""
    if call.upstream:
        with torch.enable_grad():
            backward = Backward(call, model, tensors)
            results = _results(call, model, backward.tensors)
        others = backward.run(results)
    else:
        views = [None if it.input is None else tensors[it.input].detach() for it in call.sources]
        results = _results(call, model, tensors)
        others = []
        for source, view in zip(call.sources, views, strict=True):
            if source.input is None or view is None:
                others.append(models.tensor_at(model, source.paths[0]) if source.paths else None)
            else:
                # A change of shape in place, as by unsqueeze_, moves no element.
                others.append(tensors[source.input] if tensors[source.input].shape == view.shape else view)
    return Outputs(
        results, [_shaped(it, source.shape) for it, source in zip(others, call.sources, strict=True)]
    )


def _results(call: Call, model: Any, tensors: Sequence[Tensor]) -> list[Any]:
    result = models.invoke(model, values_of(call.arguments, tensors))
    if isinstance(model, FlatCall):
        return list(result)
    # Where the problem works in place and returns nothing, so may the file; or it may return its argument.
    if call.results == 0:
        return []
    # A sequence of one is no way to return a tensor.
    return list(result) if isinstance(result, (list, tuple)) and len(result) > 1 else [result]


def _shaped(tensor: Tensor | None, shape: Sequence[int]) -> Tensor | None:
    """A model may hold a parameter or a buffer in another shape than the problem's."""
    if tensor is None or tensor.shape == tuple(shape) or tensor.numel() != torch.Size(shape).numel():
        return tensor
    return tensor.reshape(shape)
