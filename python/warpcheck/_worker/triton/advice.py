"""What may cure a fault, in Triton's terms, from what a kernel does and the tensors that it gets."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import TYPE_CHECKING

from torch import Tensor

from ..tensors import buffers

if TYPE_CHECKING:
    from .autotune import Tuning

_TF32_PRODUCT = re.compile(r"tt\.dot .*inputPrecision = tf32\b.*: tensor<(?:\d+x)+f32")
_MASKED_LOAD_WITHOUT_OTHER = re.compile(r"tt\.load %[\w#.]+, %[\w#.]+ [{:a-z]")
_WIDEN = "Offsets have 32 bits and wrap at 2^31, so start from tl.program_id(0).to(tl.int64)."
_KEEP_NAN = "tl.maximum, tl.minimum and tl.clamp drop a NaN unless given propagate_nan=tl.PropagateNan.ALL."
_DROPS_NAN = re.compile(r"arith\.m(?:ax|in)numf .*: tensor<|tt\.clampf .*propagateNan = none")
_HINTS = (
    "misaligned",
    "",
    "Triton trusts tl.multiple_of and tl.max_contiguous, so each must hold at these sizes.",
)


def on_code(ttir: str) -> list[str]:
    """For a wrong result."""
    advice = []
    if _TF32_PRODUCT.search(ttir):
        advice.append(
            "An error near 0.1% comes from tl.dot, which rounds float32 operands to TF32: "
            'input_precision="ieee" does not, and --allow tf32 permits it.'
        )
    if _MASKED_LOAD_WITHOUT_OTHER.search(ttir, 0, max(ttir.rfind('"tt.reduce"'), ttir.rfind('"tt.scan"'))):
        advice.append(
            "Masked elements enter reductions too, so give tl.load an other= that leaves them unchanged."
        )
    if _DROPS_NAN.search(ttir):
        advice.append(_KEEP_NAN)
    return advice


def applicable(on_code: Iterable[str], tensors: Mapping[str, Tensor]) -> list[str]:
    def has_nan(tensor: Tensor) -> bool:
        return tensor.is_floating_point() and buffers.is_defined(tensor) and bool((tensor != tensor).any())

    return [it for it in on_code if it != _KEEP_NAN or any(map(has_nan, tensors.values()))]


def _is_long(tensor: Tensor) -> bool:
    return buffers.storage_span(tensor.shape, tensor.stride()) > 1 << 31


def on_arguments(tensors: Mapping[str, Tensor], strides: Set[int], tuning: Tuning | None) -> Iterator[str]:
    """For a wrong result. Call it after the launch. `strides` are those that the kernel is given."""
    if any(map(_is_long, tensors.values())):
        yield _WIDEN
    for parameter, tensor in tensors.items():
        needed = {stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True) if size > 1}
        if not (tensor.is_contiguous() or needed <= strides):
            yield f"{parameter} is not contiguous, so the kernel needs each of its strides, or .contiguous()."
    if tuning is None:
        return
    digests = {name: _digest(tensor) for name, tensor in tensors.items()}
    if tuning.on_trial is not None:
        tuning.after_trial = digests
    elif tuning.after_trial is not None:
        for name in (name for name, digest in digests.items() if tuning.after_trial.get(name) != digest):
            yield f"Each autotune trial changes {name} further, so list it in reset_to_zero or restore_value."


def _digest(tensor: Tensor) -> int:
    buffer = buffers.buffer_of(tensor)
    return 0 if buffer.virtual or not buffer.on_device else hash(ctypes.string_at(buffer.memory, buffer.size))


def on_faults(tensors: Mapping[str, Tensor]) -> list[tuple[str, str, str]]:
    """For the executor's findings: Context::advice in the bridge."""
    is_long = any(map(_is_long, tensors.values()))
    by_label: dict[str, list[str]] = {}
    for parameter, tensor in tensors.items():
        if label := buffers.buffer_of(tensor).label:
            strides = "" if tensor.is_contiguous() else f" with strides {tensor.stride()}"
            by_label.setdefault(label.name, []).append(parameter + strides)
    overruns = []
    for name, parameters in by_label.items():
        cure = (
            f"It is {' or '.join(parameters)} here, and the mask= must be false for every offset outside it."
        )
        overruns.append(("out-of-bounds", name, _WIDEN if is_long else cure))
    return [*overruns, ("out-of-bounds", "", _WIDEN if is_long else "Check the offsets."), _HINTS]
