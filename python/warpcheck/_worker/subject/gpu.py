"""Serves the harness's calls on a GPU, with real CUDA tensors and PyTorch's own headers."""

from __future__ import annotations

import ctypes
import json
import os
import re
import sys
from pathlib import Path
from typing import Any, NoReturn

import torch

from ..extension import builds
from ..harness import bridge, errors, lines, session
from ..harness.bridge import command
from ..harness.call import Call, Input, receive, values_of
from ..harness.errors import Blame
from ..harness.session import NOWHERE, Line, LoadError
from ..triton import triton_import
from . import loading, models, outputs

_LOADED = 42  # An exit status that nothing else gives.
_FOREIGN_IMPORT = re.compile(rf"^\s*(?:import|from)\s+({'|'.join(errors.FOREIGN_PACKAGES)})\b", re.MULTILINE)


class _Memory:
    """Device memory that the bridge owns, as PyTorch can adopt it."""

    def __init__(self, address: int, size: int) -> None:
        self.__cuda_array_interface__ = {
            "shape": (size,),
            "typestr": "|u1",
            "data": (address, False),
            "version": 2,
        }


class _Declined(Exception):
    """Ends a call with no outputs. Its arguments are those of the command gpu_give_up."""


class Subject:
    def __init__(self, model_class: Any) -> None:
        self._model_class = model_class
        self._model: Any = None

    @property
    def _line(self) -> Line:
        return models.forward_line(self._model_class if self._model is None else self._model)

    def run(self, call: Call) -> None:
        is_new = not call.again or self._model is None
        failure = self._construct(call) if is_new else None
        if call.list_state and failure is None:
            # Memory that nothing wrote holds NaN.
            models.report_state(
                self._model, lambda it: None if it.isnan().any() else it.cpu().double().flatten()
            )
            return
        reply = command(b"gpu_begin")
        if reply is None:
            return
        timed, handle, addresses = reply
        stream = torch.cuda.ExternalStream(handle) if handle else torch.cuda.default_stream()
        try:
            if failure is not None:
                raise failure
            with torch.cuda.stream(stream), torch.no_grad():
                tensors = _adopt_all(call.inputs, addresses)
                if is_new:
                    self._give_state(call, tensors)
                if timed:
                    self._time(values_of(call.arguments, tensors))
                    return
                found = outputs.run(call, self._model, tensors)
            command(b"gpu_finish", self._describe(found))
        except _Declined as declined:
            command(b"gpu_give_up", *declined.args)
        except LoadError as error:
            session.fail(error)
        except BaseException as error:
            if builds.failure is not None:
                session.fail(builds.failure)
            command(b"gpu_give_up", *self._diagnose(error))

    def _construct(self, call: Call) -> BaseException | None:
        self._model = None
        command(b"enter_user_code")
        try:
            with torch.no_grad():
                arguments = values_of(call.constructor, [])
                torch.manual_seed(models.SEED)
                self._model = models.construct(self._model_class, arguments)
        except BaseException as error:
            return error
        finally:
            command(b"leave_user_code")
        return None

    def _give_state(self, call: Call, tensors: list[torch.Tensor]) -> None:
        for path, index in call.state:
            if not models.give_values(self._model, path, tensors[index]):
                lacking = f"a way to give values to {path}, whose size is not the problem's"
                raise _Declined("limitation", lacking, "", *NOWHERE)

    def _time(self, arguments: list[Any]) -> None:
        raised: list[BaseException] = []

        def once() -> bool:
            try:
                models.invoke(self._model, arguments)
            except BaseException as error:
                raised.append(error)
            return not raised

        function = ctypes.PYFUNCTYPE(ctypes.c_bool)(once)
        command(b"gpu_time", ctypes.cast(function, ctypes.c_void_p).value)
        if raised:
            raise raised[0]

    def _describe(self, found: outputs.Outputs) -> list[tuple[Any, ...]]:
        described: list[tuple[Any, ...]] = []
        for k, output in enumerate((*found.results, *found.others)):
            if k >= len(found.results) and (output is None or not output.is_cuda):
                described.append(("", (), (), 0, 0, 0))
                continue
            if not isinstance(output, torch.Tensor) or not output.is_cuda or output.layout != torch.strided:
                message = "forward returns something other than a tensor on the GPU"
                raise _Declined("wrong-shape", message, "not a tensor", *self._line)
            storage = output.untyped_storage()
            layout = (output.shape, output.stride(), output.storage_offset())
            described.append(
                (str(output.dtype).removeprefix("torch."), *layout, storage.data_ptr(), storage.nbytes())
            )
        return described

    def _diagnose(self, error: BaseException) -> tuple[Any, ...]:
        blame, message, line = errors.diagnose(error)
        # A real extension's checks raise these. A fault of the device overrides the refusal.
        if blame is Blame.REFUSAL or isinstance(
            error, (RuntimeError, IndexError, ValueError, AssertionError)
        ):
            text = str(error).strip().partition("\n")[0]
            return "refusal", f"{type(error).__name__}: {text}", "", *line
        how = "limitation" if blame is Blame.OURS else "crash"
        return how, message, type(error).__name__, *(line if line.number else self._line)


def _adopt_all(inputs: list[Input], addresses: list[int]) -> list[torch.Tensor]:
    tensors: list[torch.Tensor] = []
    for wanted, address in zip(inputs, addresses, strict=True):
        tensors.append(_adopt(wanted, address) if wanted.same_as is None else tensors[wanted.same_as])
    return tensors


def _adopt(wanted: Input, address: int) -> torch.Tensor:
    tensor = torch.empty(0, dtype=getattr(torch, wanted.type), device="cuda")
    size = wanted.storage_elements * tensor.element_size()
    whole = torch.as_tensor(_Memory(address, size), device="cuda") if size else tensor
    return tensor.set_(whole.untyped_storage(), wanted.offset, wanted.shape, wanted.strides)


def _load(for_timing: bool) -> Any:
    """Starts CUDA, and gives the model's class."""
    if not for_timing:
        functions = ("warpcheck_gpu_allocate", "warpcheck_gpu_release")
        torch.cuda.change_current_allocator(torch.cuda.CUDAPluggableAllocator(bridge.PATH, *functions))
    # The references are held to float32.
    torch.backends.cudnn.allow_tf32 = False
    command(b"gpu_start")
    try:
        return loading.load_model()
    except LoadError as error:
        session.fail(error)


def _try_loading(for_timing: bool) -> list[str]:
    """Builds the file's extensions and reports its errors, in a process that can be thrown away.

    Gives the file's symbols, for which only that process has imported the other modules.
    """
    symbols = Path(session.SCRATCH, "symbols.json")
    child = os.fork()
    if child == 0:
        symbols.write_text(json.dumps(loading.symbols_of(_load(for_timing))))
        os._exit(_LOADED)
    if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != _LOADED:
        # If the child has told of a failure, the harness does not read this one.
        session.fail(LoadError(f"importing the file ends the process, with status {status}"))
    return list(json.loads(symbols.read_text()))


def serve() -> NoReturn:
    if torch.version.cuda is None:
        session.fail(
            LoadError(f"running on a GPU needs a CUDA build of PyTorch, which {sys.executable} lacks")
        )
    for_timing, link_flags = command(b"gpu_prepare")
    text = lines.read(session.FILE)
    # Their launches go unseen, and would count as none.
    if foreign := _FOREIGN_IMPORT.search(text):
        line = Line(session.FILE, text.count("\n", 0, foreign.end()) + 1)
        session.fail(
            LoadError(f"warpcheck lacks support for kernels written with {foreign[1]}", line, our_limit=True)
        )
    builds.install(link_flags)
    triton_import.install(on_gpu=True)
    command(b"begin_import")
    loading.announce(_try_loading(for_timing))
    # CUDA does not survive a fork, and the file's top level may start it. So each child imports for itself.
    subject = Subject(_load(for_timing))
    while True:
        subject.run(receive())
