"""Sees every operator that PyTorch runs, and does for it what a GPU and the executor would."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from warpcheck._common import lazy_torch
from warpcheck._common.mode import Mode

from ..harness import errors, lines, session, tally
from ..harness.errors import Refusal, in_pytorch
from ..tensors import buffers, dense, taint, virtual
from ..tensors.buffers import Buffer, Label, State
from ..tensors.operation import Operation, operator_of, tensors_in
from . import budget, function_mode, host, pace, pinned, placement, queueing, randomness, streams

# These take tensors of the host and of the device together.
_MIXED = {"copy_", "index", "index_put", "index_put_", "_index_put_impl_"}
_HOST_READS = {"_local_scalar_dense", "equal", "allclose"}


class DispatchMode(Mode):
    def __torch_dispatch__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        if function_mode.is_faking():
            return in_pytorch(func, args, kwargs or {})
        # A subclass that wraps tensors comes first, and we see what it does to those.
        if any(it.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ for it in types):
            return NotImplemented
        pace.count_operation()
        with torch._C.DisableTorchFunction():
            try:
                return self._run(func, args, kwargs or {})
            except Exception as error:
                errors.report_if_ours(error)
                raise

    def _run(self, func: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        operator = operator_of(func)
        if operator.is_composite and operator.is_aten:
            return self._run_kernel(func, "CompositeImplicitAutograd", args, kwargs)
        if getattr(kwargs.get("device"), "type", None) == "cuda":
            # It comes from C++, past the function mode.
            with self:
                return function_mode.call(func, operator.name.strip("_"), args, kwargs)
        if operator.name == "lift_fresh":
            return _adopt(args[0])
        is_resize = operator.name == "resize_"
        if (operator.is_view and not is_resize) or func.namespace == "profiler":
            return in_pytorch(func, args, kwargs)

        operation = Operation(operator, args, kwargs)
        if not operator.is_aten:
            return self._run_custom(operation)
        on_device = placement.of_result(operation.operands)
        # A whole program's work on the host alone is none of our business.
        if session.WHOLE_PROGRAM and not on_device and not any(map(buffers.find, operation.operands)):
            return operation.run()
        if is_resize:
            return _resize(operation)
        if _is_foreign(operation):
            with session.busy():
                return in_pytorch(lazy_torch.on_meta, (func, args, kwargs), {})
        if operator.name in _HOST_READS:
            return operation.on(lambda tensor: host.receive(tensor, _who(), is_used=True)).run()
        if session.WHOLE_PROGRAM:
            budget.charge(operation, _who())
        large = not session.WHOLE_PROGRAM and virtual.applies(operation)
        if large and operator.name in virtual.DECOMPOSED:
            for key in ("CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional"):
                if operator.has_kernel(key):
                    return self._run_kernel(func, key, args, kwargs)
        with pinned.opened(operation.operands):
            if operator.is_random and on_device:
                with randomness.on_device():
                    return _compute(operation, large=large)
            return _compute(operation, large=large)

    def _run_kernel(self, func: Any, key: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """Runs a kernel that is written in terms of other operators, so that we see those."""
        request = placement.request
        on_device = placement.of_result(list(tensors_in(args)))
        with self:
            kernel_args = (getattr(torch._C.DispatchKey, key), *args)
            return placement.call(request.name, on_device, func._op_dk, kernel_args, kwargs)

    def _run_custom(self, operation: Operation) -> Any:
        """Runs an operator of torch.library. It is the user's code, but PyTorch turns both modes off."""
        operator = operation.operator
        cuda = operator.has_kernel("CUDA") and any(buffers.on_device(tensor) for tensor in operation.operands)
        keys = torch._C.DispatchKeySet(torch._C.DispatchKey.CUDA if cuda else torch._C.DispatchKey.CPU)
        with self, torch._C._EnableTorchFunction(), function_mode.restored():
            return in_pytorch(operator.overload.redispatch, (keys, *operation.args), operation.kwargs)


def _who() -> str:
    return f"PyTorch's {placement.request.name}"


def _label(operands: Sequence[torch.Tensor]) -> Label | None:
    if not placement.of_result(operands):
        return None
    line = lines.current()
    name = lines.result_name(line, placement.request.name)
    return Label(name, line=line, is_provisional=not name.isidentifier())


def _is_foreign(operation: Operation) -> bool:
    """Whether it works on meta tensors, which have no elements to track."""
    if any(tensor.layout != torch.strided for tensor in operation.operands):
        session.lack("sparse tensors", lines.current())
    device = operation.kwargs.get("device")
    return device.type == "meta" if device is not None else any(t.is_meta for t in operation.operands)


def _adopt(tensor: torch.Tensor) -> torch.Tensor:
    """Places a tensor that PyTorch made from the host's data."""
    label = _label(())
    if label is not None and buffers.find(tensor) is None:
        # It may share a NumPy array's memory.
        tensor = tensor.clone()
        streams.queue_use(Buffer(tensor, State.DEFINED, label), _who(), writes=True)
        streams.synchronize()
    return tensor


def _resize(operation: Operation) -> Any:
    tensor, shape = operation.args[:2]
    old = buffers.buffer_of(tensor)
    needed = tensor.storage_offset() + buffers.storage_span(shape, buffers.dense_strides(shape))
    held = old.size // tensor.element_size()
    if needed > held:
        grown = buffers.allocate((needed,), (1,), tensor.dtype, State.UNWRITTEN, old.label)
        buffers.copy(grown[:held], tensor.as_strided((held,), (1,), 0))
        buffers.buffer_of(grown).taint = old.taint
        tensor.set_(grown.untyped_storage(), tensor.storage_offset(), tensor.shape, tensor.stride())
    return operation.run()


def _compute(operation: Operation, *, large: bool) -> Any:
    operands = [buffers.buffer_of(tensor) for tensor in operation.operands]
    if any(buffer.on_device for buffer in operands):
        _check_devices(operation)
    operation.label = _label(operation.operands)
    tally.note(operation.operator.overload, operation.args)
    # Only a check asks whether kernels made a result.
    propagation = None if session.WHOLE_PROGRAM else taint.Propagation(operation)
    inputs = [(tensor, _sample(tensor)) for tensor in operation.writes if _is_input(tensor)]

    if large:
        result = virtual.run(operation)
    elif any(buffer.virtual for buffer in operands):
        result = virtual.run_staged(operation)
    else:
        result = dense.run(operation)

    if propagation is not None:
        for tensor in operation.products(result):
            propagation.reach(tensor)
    queueing.queue(operation, result, _who())
    for tensor, before in inputs:
        _check_unchanged(tensor, before)
    return result


def _check_devices(operation: Operation) -> None:
    # What autograd makes from nothing is placed by a guess.
    if operation.operator.name in _MIXED or placement.request.name == placement.BACKWARD:
        return
    scalars_pass = [tensor for tensor in operation.operands if tensor.dim() != 0] + operation.writes
    if not all(buffers.on_device(tensor) for tensor in scalars_pass):
        raise Refusal(
            "Expected all tensors to be on the same device, but found at least two devices, cuda:0 and cpu!"
        )


def _is_input(tensor: torch.Tensor) -> bool:
    label = buffers.buffer_of(tensor).label
    return label is not None and label.is_input


def _sample(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.numel() > buffers.dense_elements:
        return virtual.gather(tensor, virtual.probes(tensor))
    return buffers.dense_copy(tensor)


def _check_unchanged(tensor: torch.Tensor, before: torch.Tensor) -> None:
    after = _sample(tensor)
    label = buffers.buffer_of(tensor).label
    if label is not None and (dense.differs(before, after) & (buffers.states_of(after) == 0)).any():
        message = f"{_who()} changes the input {label.name}"
        session.report("input-modified", f"write {label.name}", message, lines.current())
