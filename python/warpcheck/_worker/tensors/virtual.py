"""Runs an operation whose operands or results are too large to hold.

Fills and copies become rules. A pointwise operation is computed where kernels wrote, and at a few other
places. Everything else is unknown.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from warpcheck._common import lazy_torch

from ..harness import call, lines, session
from ..harness.bridge import command
from ..harness.errors import Refusal, in_pytorch
from . import buffers, dense
from .buffers import State
from .operation import Operation, map_tensors, tensors_in

# PyTorch writes these in terms of the operators that have rules here.
DECOMPOSED = {
    *("zeros", "ones", "full", "rand", "randn", "empty_permuted", "clone", "_to_copy", "constant_pad_nd"),
    *("empty_like", "zeros_like", "ones_like", "full_like", "rand_like", "randn_like"),
    *("new_empty", "new_empty_strided", "new_zeros", "new_ones", "new_full"),
}
_SIZED_BY_NUMBERS = {"arange", "eye", "linspace", "randperm", "triu_indices", "tril_indices"}
_PRODUCTS = {"convolution", "mm", "addmm", "bmm", "baddbmm"}
_LARGEST_PRODUCT = 1 << 25
_FEW = 1 << 16
_KEPT_ELEMENTS = 1 << 17
_PROBES = 256
_META = torch.device("meta")


def applies(operation: Operation) -> bool:
    operator = operation.operator
    limit = buffers.dense_elements
    if "size" in operation.arguments and "device" in operator.parameters:
        return math.prod(operation.arguments["size"]) > limit
    if operator.name in _SIZED_BY_NUMBERS:
        # These are cheap, and a kernel may need their values, so they are computed for as long as they fit.
        numbers = [abs(value) for value in operation.args if isinstance(value, (int, float))]
        return max(numbers, default=0) > 4096 and _on_meta(operation).numel() > buffers.FULL_DENSE_ELEMENTS
    if any(tensor.numel() > limit and _is_hollow(tensor) for tensor in operation.operands):
        return True
    if math.prod(tensor.numel() for tensor in operation.operands) <= limit:
        return False
    if operator.is_pointwise:
        return int(_broadcast(operation)[0].numel()) > buffers.FULL_DENSE_ELEMENTS
    if operator.name not in _PRODUCTS:
        return False
    # All that follows from such a product is unknown too.
    if call.current is not None and call.current.sampled and any(map(_has_unknown, operation.reads)):
        spare_values()
        return True
    # It may be far larger than its operands.
    return int(_on_meta(operation).numel()) > (limit if limit == _FEW else max(limit, _LARGEST_PRODUCT))


def spare_values() -> None:
    """The rest of this call has no use for the values of large results, which take seconds in a network."""
    buffers.dense_elements = _FEW


def _has_unknown(tensor: torch.Tensor) -> bool:
    if buffers.buffer_of(tensor).virtual or buffers.is_defined(tensor):
        return False
    return bool((buffers.states_of(gather(tensor, probes(tensor))) & State.UNKNOWN).any())


def _is_hollow(tensor: torch.Tensor) -> bool:
    """Whether less memory lies behind it than its elements would take: it is virtual or expanded."""
    buffer = buffers.buffer_of(tensor)
    return buffer.virtual or buffer.size < int(tensor.nbytes)


def run_staged(operation: Operation) -> Any:
    """For small views of virtual buffers: runs on dense copies, and copies back what is written."""
    # An operand that only lends its type or its shape, as x does in x.new_empty(1), may be of any size.
    touched = {id(t) for t in (*operation.reads, *operation.writes) if buffers.buffer_of(t).virtual}
    staged = operation.on(lambda t: buffers.dense_copy(t) if id(t) in touched else t)
    staged.label = operation.label
    result = dense.run(staged)
    originals = {id(copy): tensor for copy, tensor in zip(staged.writes, operation.writes, strict=False)}
    for copy, tensor in zip(staged.writes, operation.writes, strict=False):
        if copy is not tensor:
            buffers.copy(tensor, copy)
    return map_tensors(lambda tensor: originals.get(id(tensor), tensor), result)


def run(operation: Operation) -> Any:
    operator = operation.operator
    rule = _RULES.get(operator.name)
    with session.busy():
        if rule is not None and "out" not in operation.arguments:
            return rule(operation)
        if operator.is_pointwise and not operator.is_random and len(operator.overload._schema.returns) == 1:
            return _pointwise(operation)
        return _unknown(operation)


def _empty(operation: Operation) -> torch.Tensor:
    arguments = operation.arguments
    shape = arguments["size"]
    if min(shape) < 0:
        raise Refusal(f"Trying to create tensor with negative dimension {min(shape)}: {shape}")
    channels_last = arguments.get("memory_format") in (torch.channels_last, torch.channels_last_3d)
    order = [0, *range(2, len(shape)), 1] if channels_last else None
    strides = arguments.get("stride") or buffers.dense_strides(shape, order)
    dtype = arguments.get("dtype") or torch.get_default_dtype()
    return buffers.allocate(shape, strides, dtype, State.UNWRITTEN, operation.label)


def _fill(operation: Operation) -> torch.Tensor:
    target: torch.Tensor = operation.args[0]
    element = torch.empty((), dtype=target.dtype)
    run_staged(operation.on(lambda tensor: element if tensor is target else tensor))
    buffers.copy(target, element)
    return target


def _copy(operation: Operation) -> torch.Tensor:
    target: torch.Tensor = operation.args[0]
    source = in_pytorch(torch.Tensor.expand, (operation.args[1], target.shape), {})
    if source.dtype != target.dtype:
        return _pointwise(operation)
    _copy_and_keep(target, source)
    return target


def _triangle(operation: Operation) -> torch.Tensor:
    source: torch.Tensor = operation.args[0]
    if source.dim() < 2:
        raise Refusal(f"{operation.operator.name}: input tensor must have at least 2 dimensions")
    target = source if operation.writes else _new(operation, source.shape, source.dtype)
    diagonal = operation.arguments.get("diagonal", 0)
    band = (diagonal, None) if operation.operator.name.startswith("triu") else (None, diagonal)
    _copy_and_keep(target, source, *band)
    return target


def _cat(operation: Operation) -> torch.Tensor:
    result: torch.Tensor = _unknown(operation)
    dim = operation.arguments.get("dim", 0)
    first = 0
    for part in operation.args[0]:
        if part.numel() != 0:
            if part.dtype == result.dtype:
                _copy_and_keep(result.narrow(dim, first, part.size(dim)), part)
            first += part.size(dim)
    return result


_RULES: dict[str, Callable[[Operation], torch.Tensor]] = {
    "empty": _empty,
    "empty_strided": _empty,
    "fill_": _fill,
    "zero_": _fill,
    "copy_": _copy,
    "triu": _triangle,
    "triu_": _triangle,
    "tril": _triangle,
    "tril_": _triangle,
    "cat": _cat,
}


def _copy_and_keep(target: torch.Tensor, source: torch.Tensor, *band: int | None) -> None:
    """Copies by a rule, then stores what kernels wrote: results are looked for in stored elements."""
    written = _stored([source])
    buffers.copy(target, source, *band)
    _copy_elements(target, written, target, written)


def _pointwise(operation: Operation) -> torch.Tensor:
    operands = _broadcast(operation)
    wide = {id(tensor): broadcast for tensor, broadcast in zip(operation.operands, operands, strict=False)}
    indices = torch.cat([_stored(operands), probes(operands[0])])
    # An operand without dimensions stays as it is: it takes a lesser part in type promotion.
    sample = operation.on(lambda t: gather(wide[id(t)], indices) if t.dim() else buffers.dense_copy(t))
    values = dense.run(sample)
    if operation.writes:
        result = operation.writes[0]
        if result.shape != operands[0].shape:
            session.lack(f"{operation.operator.name} into a large tensor of another shape", lines.current())
        buffers.mark(result, State.UNKNOWN)
    else:
        model = next((t for t in operation.operands if t.shape == operands[0].shape), None)
        order = None if model is None else sorted(range(model.dim()), key=lambda dim: -model.stride(dim))
        result = _new(operation, operands[0].shape, values.dtype, order)
    _copy_elements(result, indices, values, torch.arange(len(indices)))
    return result


def _unknown(operation: Operation) -> Any:
    for tensor in operation.writes:
        buffers.mark(tensor, State.UNKNOWN)
    if len(operation.writes) == 1 and operation.operator.name.endswith("_"):
        return operation.writes[0]
    if {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output} & set(
        operation.operator.overload.tags
    ):
        session.unknown_reached_host()
    result = _on_meta(operation)
    if operation.writes and len(list(tensors_in(result))) == 1:
        return operation.writes[0]
    return map_tensors(
        lambda t: buffers.allocate(t.shape, t.stride(), t.dtype, State.UNKNOWN, operation.label), result
    )


def _on_meta(operation: Operation) -> Any:
    """The result's shapes and types."""
    meta = operation.on(lambda t: torch.empty_strided(t.shape, t.stride(), dtype=t.dtype, device=_META))
    if "device" in operation.operator.parameters:
        meta.kwargs = {**meta.kwargs, "device": _META}
    with session.busy():
        return in_pytorch(lazy_torch.on_meta, (meta.operator.overload, meta.args, meta.kwargs), {})


def _new(
    operation: Operation, shape: Sequence[int], dtype: torch.dtype, order: Sequence[int] | None = None
) -> torch.Tensor:
    return buffers.allocate(shape, buffers.dense_strides(shape, order), dtype, State.UNKNOWN, operation.label)


def _broadcast(operation: Operation) -> Sequence[torch.Tensor]:
    operands: Sequence[torch.Tensor] = in_pytorch(torch.broadcast_tensors, operation.operands, {})
    return operands


def probes(tensor: torch.Tensor) -> torch.Tensor:
    """A few indices from all over a tensor, the first and the last among them."""
    last = tensor.numel() - 1
    return torch.tensor([k * last // (_PROBES - 1) for k in range(_PROBES)])


def gather(tensor: torch.Tensor, indices: torch.Tensor) -> torch.Tensor:
    values = torch.empty(len(indices), dtype=tensor.dtype)
    _copy_elements(values, torch.arange(len(indices)), tensor, indices)
    return values


def _stored(tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    found = []
    for tensor in tensors:
        room = torch.empty(_KEPT_ELEMENTS, dtype=torch.int64)
        found.append(room[: command(b"stored_elements", buffers.view_of(tensor), room.data_ptr(), len(room))])
    return torch.cat(found)


def _copy_elements(target: torch.Tensor, to: torch.Tensor, source: torch.Tensor, at: torch.Tensor) -> None:
    views = buffers.view_of(target), buffers.view_of(source)
    command(b"copy_elements", *views, to.data_ptr(), at.data_ptr(), len(to))
