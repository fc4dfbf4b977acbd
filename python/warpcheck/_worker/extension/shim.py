"""What shim.cpp asks of the worker, for an extension that was built with PyTorch's own headers.

A `stack` holds the native return addresses, and a `pointer` a TensorImpl's.
"""

from __future__ import annotations

import contextlib
import functools
import re
import sys
import threading
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from warpcheck._common import script

from ..device import function_mode, host, pace, pinned, placement, streams
from ..harness import errors, lines, session
from ..harness.bridge import command
from ..harness.errors import Blame, Diagnosis
from ..harness.session import NOWHERE, Line
from ..tensors import buffers
from ..tensors.buffers import Buffer, State
from ..tensors.operation import EMPTY, operator_of

# What PyTorch's own libraries say when they are asked for a GPU.
_NO_GPU = re.compile(
    "ATen_cuda|not linked with support|not compiled with CUDA|CUDA-capable device|CUDA GPUs|NVIDIA driver"
    "|CUDA driver|from the 'CUDA' backend|accelerator device"
)
_MISMATCH = re.compile(r"incompatible (?:function|constructor) arguments.*Invoked with: (.*)", re.DOTALL)
_INT_LIMIT = 1 << 31


class _Throw(NamedTuple):
    caller: tuple[int, int]  # The Python frame and its instruction.
    line: Line


class _State(threading.local):
    diversion: Any = None  # Keeps PyTorch's Python dispatcher on, until the operator comes.
    line = NOWHERE  # Of that operator.
    throw: _Throw | None = None


_state = _State()
_real_get_dispatch = torch._ops.OpOverload._get_dispatch
_exposed: weakref.WeakValueDictionary[int, Buffer] = weakref.WeakValueDictionary()  # By device address.
_allocations: dict[int, Tensor] = {}


@functools.cache
def _line_of(stack: bytes) -> Line:
    with session.busy():
        return Line(*command(b"native_line", memoryview(stack).cast("q").tolist()))


@contextlib.contextmanager
def _at(line: Line) -> Iterator[None]:
    """Does what this line of C++ asks for."""
    outer, lines.native.line = lines.native.line, line
    try:
        with torch._C.DisableTorchFunction():
            yield
    except Exception as error:
        errors.report_if_ours(error)
        errors.place(error, line)
        raise
    finally:
        lines.native.line = outer


def lack(stack: bytes, what: str) -> None:
    with _at(_line_of(stack)):
        session.lack(what, lines.current())


def is_on_device(pointer: Any) -> bool:
    with torch._C.DisableTorchFunction():
        return buffers.on_device(torch._C._wrap_tensor_impl(pointer))


def address_of(pointer: Any) -> int:
    with _at(NOWHERE):
        return _address_of(torch._C._wrap_tensor_impl(pointer))


def _address_of(tensor: Tensor) -> int:
    buffer = buffers.buffer_of(tensor)
    if buffer.on_device:
        _exposed[buffer.address] = buffer
    return host.address_of(tensor)


def allocate(stack: bytes, size: int) -> int:
    with _at(_line_of(stack)):
        tensor = placement.call("allocate", True, torch.empty, (size,), {"dtype": torch.uint8})
        address = _address_of(tensor)
    _allocations[address] = tensor
    return address


def release(address: int) -> None:
    _allocations.pop(address, None)


def record_stream(address: int, stream: int) -> None:
    if address in _exposed:
        command(b"record_stream", _exposed[address].handle, stream)


def current_stream() -> int:
    return streams.current.handle


pooled_stream = streams.pooled


def exchange_stream(handle: int) -> int:
    outer, streams.current.handle = streams.current.handle, handle
    return outer


def before_operator(stack: bytes) -> None:
    """Brings the next operator here whole, before autograd and before it is taken apart.

    Only then is a device among its arguments the user's word. Further in, "cpu" is where all tensors are.
    """
    _end_diversion()
    _state.line = _line_of(stack)
    _state.diversion = torch._C._EnablePythonDispatcher()
    _state.diversion.__enter__()


def _end_diversion() -> None:
    if _state.diversion is not None:
        _state.diversion.__exit__(None, None, None)
        _state.diversion = None


def _get_dispatch(overload: Any, key: Any) -> Any:
    """Takes the place of OpOverload's. PyTorch asks only for what that has not cached."""
    if _state.diversion is not None:
        return functools.partial(_run, overload)
    try:
        return _real_get_dispatch(overload, key)
    finally:
        overload._dispatch_cache.clear()


def _run(overload: Any, /, *args: Any, **kwargs: Any) -> Any:
    _end_diversion()
    operator = operator_of(overload)
    with _at(_state.line):
        pace.count_operation(from_cpp=True)
        if operator.is_aten and operator.name in _SPECIAL:
            return _SPECIAL[operator.name](dict(zip(operator.parameters, args, strict=False), **kwargs))
        result = function_mode.call(overload, operator.name.strip("_"), args, kwargs)
        if operator.name in EMPTY and not (result.is_meta or buffers.on_device(result)):
            # PyTorch's libraries fill such a tensor unseen, as in at::tensor.
            with buffers.plain(), pinned.opened([result]):
                buffers.mark(result, State.DEFINED)
        return result


def _to(given: dict[str, Any]) -> Tensor:
    other = given.get("other")
    return placement.convert(
        given["self"],
        placement.names_device(given.get("device")) if other is None else buffers.on_device(other),
        given.get("dtype") if other is None else other.dtype,
        given.get("memory_format"),
        copy=given.get("copy", False),
        non_blocking=given.get("non_blocking", False),
    )


_SPECIAL: dict[str, Any] = {
    "to": _to,
    "type_as": _to,
    "pin_memory": lambda given: pinned.pin_memory(given["self"]),
    "is_pinned": lambda given: pinned.is_pinned(given["self"]),
    "record_stream": lambda given: streams.record_stream(given["self"], given["s"].stream_id),
}


def before_unwinding(stack: bytes) -> None:
    """An exception of C++ becomes a plain one of Python, which tells neither who threw it nor where."""
    _end_diversion()
    if caller := sys._getframe().f_back:
        _state.throw = _Throw((id(caller), caller.f_lasti), _line_of(stack))


def _diagnose(error: BaseException, line: Line) -> Diagnosis | None:
    """What the extension throws is a refusal, and so is an integer too large for its parameter."""
    throw, _state.throw = _state.throw, None
    link = error.__traceback__
    while link is not None and link.tb_next is not None:
        link = link.tb_next
    text = script.first_line(error)
    if isinstance(error, TypeError) and (mismatch := _MISMATCH.search(str(error))):
        numbers = re.findall(r"(?<![\w.])\d+(?![\w.])", re.sub(r"tensor\(.*?dtype=", "", mismatch[1]))
        if large := [it for it in numbers if int(it) >= _INT_LIMIT]:
            return Diagnosis(Blame.REFUSAL, f"{large[0]} does not fit its parameter", line)
        return Diagnosis(Blame.MISTAKE, f"TypeError: {text}", line)
    if throw and link and throw.caller == (id(link.tb_frame), link.tb_lasti):
        error.__dict__["warpcheck_thrown"] = throw.line if throw.line.number else line
    if (thrown_at := error.__dict__.get("warpcheck_thrown")) is None:
        return None
    if _NO_GPU.search(text):
        return Diagnosis(Blame.OURS, f"a stand-in for this use of the GPU ({text})", thrown_at)
    return Diagnosis(Blame.REFUSAL, text, thrown_at)


@functools.cache
def install() -> None:
    """Call it before such an extension is loaded."""
    setattr(torch._ops.OpOverload, "_get_dispatch", _get_dispatch)  # noqa: B010
    errors.diagnosers.append(_diagnose)
