"""Runs an operation on real PyTorch, and works out which elements of its results are initialised and known.

No table says how each operator moves data. Where an operand has doubtful elements, the operation is tried
with several values in their place: the result elements that change are those that depend on them.
"""

from __future__ import annotations

from typing import Any

import torch

from ..harness import session
from . import buffers, uninitialised, widening
from .buffers import Buffer, State
from .operation import EMPTY, Operation

# Each element of these operators' results is an operand's element or a constant. With others, probes can
# prove that a result depends on an element, and never that it does not.
_MOVES = {
    *("clone", "copy", "_to_copy", "cat", "stack", "triu", "tril", "flip", "roll", "repeat"),
    *("index", "index_select", "gather", "index_put", "index_copy", "masked_fill", "masked_select", "where"),
    *("diag_embed", "diagonal_copy", "slice_scatter", "select_scatter", "fill", "constant_pad_nd"),
}
_BITS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
_PROBES = 4


def run(operation: Operation) -> Any:
    clean = all(buffers.buffer_of(tensor).is_defined() for tensor in operation.reads)
    states = None if clean else _result_states(operation)
    origin = uninitialised.origin_among(operation.reads) if session.WHOLE_PROGRAM and not clean else None
    result = widening.run(operation)
    fresh = State.UNWRITTEN if operation.operator.name in EMPTY else State.DEFINED
    for k, tensor in enumerate(operation.products(result)):
        buffer = buffers.find(tensor)
        if buffer is None:
            Buffer(tensor, fresh, operation.label)
        elif buffer.size != tensor.untyped_storage().nbytes():
            # An `out` argument grew, so it has moved.
            Buffer(tensor, fresh, buffer.label)
        elif states is None:
            buffers.mark(tensor, State.DEFINED)
        if states is not None:
            buffers.set_states(tensor, states[k] if isinstance(states, list) else states)
            buffers.buffer_of(tensor).origin = origin
    return result


def _result_states(operation: Operation) -> list[torch.Tensor] | torch.Tensor | None:
    """The states of each product, or those of all of them, or None if all are defined."""
    operator = operation.operator
    states = {id(tensor): buffers.states_of(tensor) for tensor in operation.reads}
    unknown = {key: of for key, state in states.items() if (of := (state & State.UNKNOWN) != 0).any()}
    unset = {key: of for key, state in states.items() if (of := (state & 3) == State.UNWRITTEN).any()}
    if not unknown and not unset:
        return None

    moves = operator.name.rstrip("_") in _MOVES
    # Elements of other types may be indices or masks, which no few probes cover.
    data_only = all(tensor.is_floating_point() for tensor in operation.reads if id(tensor) in unknown)
    if operator.is_random or (unknown and not (moves and data_only)):
        return _unknown_states(operation, unknown)
    try:
        by_unset = _dependence(operation, unset) if unset else None
        by_unknown = _dependence(operation, unknown) if unknown else None
    except _Erratic:
        session.unknown_reached_host()

    if by_unset is None:
        assert by_unknown is not None
        return [depends.to(torch.uint8) * State.UNKNOWN for depends in by_unknown]
    only_unwritten = all((states[key][mask] == State.UNWRITTEN).all() for key, mask in unset.items())
    poison = State.UNWRITTEN if moves and only_unwritten else State.COMPUTED
    results = [depends.to(torch.uint8) * poison for depends in by_unset]
    for result, depends in zip(results, by_unknown or (), strict=False):
        result.masked_fill_(depends, State.UNKNOWN)
    return results


def _unknown_states(operation: Operation, unknown: dict[int, torch.Tensor]) -> torch.Tensor:
    operator = operation.operator
    # An unknown index could raise an error, and an unknown mask decides the result's shape.
    indexed = not operator.is_pointwise and "device" not in operator.parameters and len(operation.reads) > 1
    if torch.Tag.dynamic_output_shape in operator.overload.tags or (
        indexed
        and any(id(tensor) in unknown and not tensor.is_floating_point() for tensor in operation.reads)
    ):
        session.unknown_reached_host()
    anywhere = torch.tensor(not operator.is_pointwise or operator.is_random)
    for mask in unknown.values() if operator.is_pointwise else ():
        anywhere = anywhere | mask
    return anywhere.to(torch.uint8) * State.UNKNOWN


class _Erratic(Exception):
    """The doubtful elements decide the result's shape, or whether there is one."""


def _dependence(operation: Operation, masks: dict[int, torch.Tensor]) -> list[torch.Tensor]:
    """For each product, the elements that change with the masked elements of the operands."""
    probes = [_probe(operation, masks, number) for number in range(_PROBES)]
    changed = []
    for first, *others in zip(*probes, strict=False):
        if any(other.shape != first.shape for other in others):
            raise _Erratic
        differences = [differs(first, other) for other in others]
        changed.append(torch.stack(differences).any(0))
    return changed


def _probe(operation: Operation, masks: dict[int, torch.Tensor], number: int) -> list[torch.Tensor]:
    def substitute(tensor: torch.Tensor) -> torch.Tensor:
        if id(tensor) not in masks:
            return tensor.clone() if any(tensor is written for written in operation.writes) else tensor
        if tensor.is_floating_point():
            largest = torch.finfo(tensor.dtype).max
            value = torch.tensor((float("nan"), largest, -largest, 0.0)[number], dtype=tensor.dtype)
            bits = _BITS[tensor.element_size()]  # PyTorch cannot fill floats of one byte.
            return tensor.view(bits).masked_fill(masks[id(tensor)], value.view(bits)).view(tensor.dtype)
        return tensor.masked_fill(masks[id(tensor)], number % 2)

    probe = operation.on(substitute)
    try:
        return probe.products(widening.run(probe))
    except (RuntimeError, IndexError) as error:
        # No operator rejects a floating-point value, so then the error is the operation's own.
        if all(tensor.is_floating_point() for tensor in operation.reads if id(tensor) in masks):
            raise
        raise _Erratic from error


def differs(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """Compares bits, so that a NaN equals itself."""
    bits = _BITS.get(a.element_size())
    return a != b if bits is None else a.view(bits) != b.view(bits)
