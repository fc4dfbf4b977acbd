"""Makes this process look as if it had a GPU: torch.cuda's stand-ins, and the two modes in every thread.

Where it can, it supplies the native function beneath one of torch.cuda's, so that the rest is PyTorch's own.
"""

from __future__ import annotations

import contextlib
import ctypes
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from importlib.machinery import PathFinder
from types import SimpleNamespace
from typing import Any

import torch

from ..harness import errors, lines, session
from ..harness.errors import Refusal
from ..tensors import buffers
from . import card, compilers, function_mode, memory, placement, randomness, storages, streams
from .dispatch_mode import DispatchMode
from .function_mode import FunctionMode


class _TensorType(type):
    """Of torch.cuda.FloatTensor and its kin."""

    on_host: Any

    def __call__(cls, *args: Any) -> Any:
        return cls.on_host(*args).cuda()

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, cls.on_host) and bool(value.is_cuda)


class _Engine:
    """Autograd's. PyTorch turns function modes off for a backward pass, which runs the user's code."""

    def __init__(self, real: Any) -> None:
        self._real = real

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def run_backward(self, *args: Any, **kwargs: Any) -> Any:
        with function_mode.restored():
            return placement.call(placement.BACKWARD, None, self._real.run_backward, args, kwargs)


def _lacking(what: str) -> type:
    """Stands in for a class or a function."""
    return type("Lacking", (), {"__init__": lambda *_args, **_kwargs: session.lack(what, lines.current())})


def _answer(value: Any) -> Callable[..., Any]:
    return lambda *_args, **_kwargs: value


def _exchange_device(index: int) -> int:
    if index > 0:
        raise Refusal("CUDA error: invalid device ordinal")
    return 0 if index == 0 else -1


def _synchronize(device: object = None) -> None:
    streams.runtime("cudaDeviceSynchronize")


@contextlib.contextmanager
def emulated() -> Iterator[None]:
    with DispatchMode(), FunctionMode():
        yield


def _naming_state(convert: Callable[..., Any]) -> Callable[..., Any]:
    """For Module._apply, which moves a model. The outermost module comes last, and gives the whole path."""

    def convert_and_name(module: torch.nn.Module, *args: Any, **kwargs: Any) -> Any:
        result = errors.in_pytorch(convert, (module, *args), kwargs)
        with buffers.plain():
            for path, tensor in (*module.named_parameters(), *module.named_buffers()):
                if buffer := buffers.find(tensor):
                    buffer.rename(path)
        return result

    return convert_and_name


def _install_cuda() -> None:
    vars(torch._C).update(
        memory.PRIMITIVES,
        _cuda_getDevice=_answer(0),
        _cuda_setDevice=_exchange_device,
        _cuda_getArchFlags=lambda: "sm_{}{}".format(*torch.cuda.get_device_capability()),
        _cuda_getCurrentRawStream=lambda _device: streams.current.handle,
        _cuda_sleep=_answer(None),
    )
    classes = {"Stream": streams.Stream, "ExternalStream": streams.ExternalStream, "Event": streams.Event}
    vars(torch.cuda.streams).update(classes)
    graphs: dict[str, Any] = dict.fromkeys(("CUDAGraph", "graph_pool_handle"), _lacking("CUDA graphs"))
    graphs.update(is_current_stream_capturing=_answer(False))
    vars(torch.cuda.graphs).update(graphs)
    vars(torch.cuda).update(
        card.QUERIES | classes | graphs,
        _initialized=True,
        _is_in_bad_fork=_answer(False),  # A CUDA build says so once it has looked for a card.
        is_available=_answer(True),
        device_count=_answer(1),
        _exchange_device=_exchange_device,
        _maybe_exchange_device=_exchange_device,
        current_stream=streams.current_stream,
        default_stream=streams.default_stream,
        set_stream=streams.set_stream,
        synchronize=_synchronize,
    )
    vars(torch.cuda.random).update(device_count=torch.cuda.device_count)
    vars(torch.cuda.memory).update(mem_get_info=torch.cuda.mem_get_info)
    for kind in ("Float", "Double", "Half", "BFloat16", "Long", "Int", "Short", "Char", "Byte", "Bool"):
        name = f"{kind}Tensor"
        members = {"on_host": getattr(torch, name), "__module__": "torch.cuda"}
        setattr(torch.cuda, name, _TensorType(name, (), members))
    # PyTorch would reject our Stream before it asks a mode.
    setattr(torch.Tensor, "record_stream", lambda tensor, s: streams.record_stream(tensor, s.cuda_stream))  # noqa: B010
    version = ctypes.c_int()
    streams.runtime("cudaRuntimeGetVersion", ctypes.byref(version))
    vars(torch.version).update(cuda=f"{version.value // 1000}.{version.value % 1000 // 10}")
    vars(torch.backends.cuda).update(is_built=_answer(True))
    annotations = ("rangePushA", "rangePop", "rangeStartA", "rangeEnd", "markA")
    vars(torch.cuda.nvtx).update(_nvtx=SimpleNamespace(**dict.fromkeys(annotations, _answer(0))))
    vars(torch.cuda.profiler).update(start=_answer(None), stop=_answer(None))


def _install_accelerator() -> None:
    """torch.accelerator, where this PyTorch has it."""
    vars(torch._C).update(
        _accelerator_getAccelerator=_answer(torch.device("cuda")),
        _accelerator_getDeviceIndex=_answer(0),
        _accelerator_setDeviceIndex=_exchange_device,
        _accelerator_exchangeDevice=_exchange_device,
        _accelerator_maybeExchangeDevice=_exchange_device,
        _accelerator_getStream=streams.current_stream,
        _accelerator_setStream=streams.set_stream,
        _accelerator_synchronizeDevice=_synchronize,
        _accelerator_isAllocatorInitialized=_answer(True),
        _accelerator_emptyCache=_answer(None),
        _accelerator_getDeviceStats=memory.PRIMITIVES["_cuda_memoryStats"],
        _accelerator_resetPeakStats=memory.PRIMITIVES["_cuda_resetPeakMemoryStats"],
        _accelerator_getMemoryInfo=torch.cuda.mem_get_info,
    )


def _hide(packages: Collection[str]) -> None:
    """As if they were not installed. Libraries such as einops take any entry of sys.modules for a user's."""
    find = PathFinder.find_spec
    for package in packages:
        sys.modules.pop(package, None)
    PathFinder.find_spec = staticmethod(  # type: ignore[method-assign]
        lambda fullname, path=None, target=None: (
            None if fullname in packages else find(fullname, path, target)
        )
    )


def install() -> None:
    torch.set_num_threads(1)
    _install_cuda()
    _install_accelerator()
    randomness.install()
    storages.install()
    compilers.install()
    for module in (torch.multiprocessing, sys.modules["torch.multiprocessing.spawn"]):
        vars(module).update(
            start_processes=_lacking("a card for the processes of torch.multiprocessing.spawn")
        )
    vars(torch.library).update(opcheck=_lacking("fake tensors on the device, which opcheck needs"))
    torch.autograd.Variable._execution_engine = _Engine(torch.autograd.Variable._execution_engine)
    torch.nn.Module._apply = _naming_state(torch.nn.Module._apply)  # type: ignore[method-assign, unused-ignore]
    _hide(errors.FOREIGN_PACKAGES)

    # The modes are kept for each thread, and a new one starts without them.
    bootstrap = threading.Thread._bootstrap_inner  # type: ignore[attr-defined]
    threading.Thread._bootstrap_inner = emulated()(bootstrap)  # type: ignore[attr-defined]
