"""Taint tracking: follows where each buffer's values come from, to tell whether kernels made the result.

A kernel may write any buffer whose address the user's code took. That is work only if the buffer then
holds new values: not those that it had, nor a copy of an input or of something that PyTorch computed.
"""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from . import buffers, virtual
from .buffers import Buffer, Taint
from .operation import Operation

# Values this near each other differ by rounding alone.
_SAME = 1e-5
_FIRST_LOOK = 8
_MOST_OFFERS = 64
_MOST_OFFERED = 1 << 25  # Elements.
# The starts of the names of operators that give every element one value, or none.
_FILLS = ("empty", "new_", "zero", "ones", "full", "fill")


class _Values(NamedTuple):
    """In row-major order; of a large tensor, a sample."""

    values: Tensor
    known: Tensor | None  # None if all are.


class _Offer(NamedTuple):
    """A tensor that PyTorch computed with no kernel's help, as it was when a kernel could first see it."""

    buffer: weakref.ref[Buffer]
    taint: Taint
    numel: int
    values: Tensor | None
    storage: Tensor | None  # All of a dense buffer.


_offers: list[_Offer] = []
_inputs: Sequence[Tensor] = ()
# What the values that the host has seen in this call derive from. It may put them into any later tensor.
seen_by_host = Taint.NONE
# The host has seen whole numbers that a kernel made. Those may steer it without passing through an operation.
_steered = False


def begin_call(inputs: Sequence[Tensor]) -> None:
    global _inputs, seen_by_host, _steered
    _inputs, seen_by_host, _steered = inputs, Taint.NONE, False
    _offers.clear()


def expose(tensor: Tensor) -> None:
    """The user's code takes the tensor's address."""
    buffer = buffers.buffer_of(tensor)
    if buffer.exposed or (buffer.label is not None and buffer.label.is_input):
        return
    _offer(tensor, buffer.taint)
    buffer.exposed = True
    buffer.taint |= Taint.KERNEL


def show_host(tensor: Tensor) -> None:
    global seen_by_host, _steered
    taint = _taint_of(tensor, _inputs)
    seen_by_host |= taint
    _steered |= Taint.WORK in taint and not tensor.is_floating_point()


def is_pytorchs(output: Tensor) -> bool:
    """Whether PyTorch computed its values, and no kernel changed them."""
    return _is_pure(_taint_of(output, ())) and not _steered


class Propagation:
    """What an operation hands on from its operands. Make it before the operation runs."""

    def __init__(self, operation: Operation) -> None:
        reads = [(tensor, _taint_of(tensor, _inputs)) for tensor in operation.reads]
        self._taint = Taint.NONE if operation.operator.name.startswith(_FILLS) else Taint.COMPUTED
        for _, taint in reads:
            self._taint |= taint
        from_host = any(isinstance(it, float) for it in operation.arguments.values())
        if from_host or any(Taint.INPUT not in taint for _, taint in reads):
            self._taint |= seen_by_host & Taint.WORK
        pointwise = reads if operation.operator.is_pointwise else []
        worked = [tensor for tensor, taint in pointwise if Taint.WORK in taint]
        pure = [tensor for tensor, taint in pointwise if Taint.WORK not in taint]
        self._pure = [_kept(it) for it in pure if worked and it.numel() >= worked[0].numel()]

    def reach(self, product: Tensor) -> None:
        taint = self._taint
        # As in `result + 0 * anything`.
        if any(_agree(_values(product), it) for it in self._pure):
            taint &= ~Taint.WORK
        buffer = buffers.buffer_of(product)
        if buffer.exposed:
            _offer(product, taint)
        buffer.taint |= taint


def _is_pure(taint: Taint) -> bool:
    return Taint.COMPUTED in taint and Taint.WORK not in taint


def _taint_of(tensor: Tensor, inputs: Sequence[Tensor]) -> Taint:
    buffer = buffers.buffer_of(tensor)
    if not buffer.exposed or Taint.WORK in buffer.taint:
        return buffer.taint
    # A kernel that transposes an input has worked, though a view may undo that.
    alike = [
        it
        for it in inputs
        if it.numel() == tensor.numel() and (tensor.is_contiguous() or it.stride() == tensor.stride())
    ]
    if _offers or alike:
        with buffers.plain():
            values = _values(tensor)
            for offer in _offers[::-1]:
                if _repeats(tensor, values, offer):
                    return buffer.taint | offer.taint
            if any(_agree(values, _values(it).values) for it in alike):
                return buffer.taint | Taint.INPUT
    return buffer.taint | Taint.WORK


def _offer(tensor: Tensor, taint: Taint) -> None:
    if not _is_pure(taint):
        return
    buffer = buffers.buffer_of(tensor)
    with buffers.plain():
        count = buffer.size // tensor.element_size()
        storage = None if buffer.virtual else _kept(tensor.detach().as_strided((count,), (1,), 0))
        is_all = storage is not None and tensor.is_contiguous() and tensor.numel() == count
        _offers.append(
            _Offer(weakref.ref(buffer), taint, tensor.numel(), storage if is_all else _kept(tensor), storage)
        )
    while (
        len(_offers) > _MOST_OFFERS
        or sum(it.numel for it in _offers[1:] if it.storage is not None) > _MOST_OFFERED
    ):
        del _offers[0]


def _repeats(tensor: Tensor, values: _Values, offer: _Offer) -> bool:
    storage = offer.storage
    if offer.buffer() is buffers.buffer_of(tensor) and storage is not None and storage.dtype == tensor.dtype:
        return _agree(
            values, storage.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset()).reshape(-1)
        )
    as_a_whole = storage is not offer.values and _agree(values, storage)
    return as_a_whole or (offer.numel == tensor.numel() and _agree(values, offer.values))


def _values(tensor: Tensor) -> _Values:
    with buffers.plain():
        if tensor.numel() > buffers.dense_elements:
            tensor = virtual.gather(tensor, virtual.probes(tensor))
        elif buffers.buffer_of(tensor).virtual:
            tensor = buffers.dense_copy(tensor)
        known = None if buffers.is_defined(tensor) else buffers.states_of(tensor).reshape(-1) == 0
        return _Values(tensor.detach().reshape(-1), known)


def _kept(tensor: Tensor) -> Tensor | None:
    """A copy of its values, if all are known."""
    values, known = _values(tensor)
    with buffers.plain():
        return values.clone() if known is None or known.all() else None


def _agree(found: _Values, other: Tensor | None) -> bool:
    a, known = found
    if other is None or a.shape != other.shape or a.numel() == 0:
        return False
    if known is not None and not known.all():
        if not known.any():
            return False
        a, other = a[known], other[known]
    if not a.is_floating_point():
        return bool(torch.equal(a, other.to(a.dtype)))
    # PyTorch has no arithmetic on floats of one byte.
    a, other = (it.to(a.dtype).float() if a.element_size() == 1 else it.to(a.dtype) for it in (a, other))
    parts = (slice(-_FIRST_LOOK, None), slice(None))
    return all(torch.allclose(a[it], other[it], rtol=_SAME, atol=0, equal_nan=True) for it in parts)
