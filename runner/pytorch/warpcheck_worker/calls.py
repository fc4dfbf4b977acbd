"""Serves the harness's calls: makes the inputs, runs ModelNew on them, and reports what came of it."""

from __future__ import annotations

import ctypes
import gc
from typing import Any, NamedTuple

import torch

from . import buffers, builds, device, errors, host, lines, loading, session, streams
from .bridge import command
from .buffers import Label, Lineage, State
from .errors import Blame, in_pytorch
from .session import Line, LoadError, Unjudged

_SEED = 42


class Input(NamedTuple):
    name: str
    type: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    storage_elements: int
    same_as: int | None


class Call(NamedTuple):
    inputs: list[Input]
    # Numbers, and the indices of inputs, each in a tuple of its own.
    constructor: list[Any]
    arguments: list[Any]
    again: bool
    full: bool
    stream: int


class Subject:
    def __init__(self, model_class: Any) -> None:
        self._model_class = model_class
        self._model: Any = None
        self._last: Call | None = None
        self._tensors: list[torch.Tensor] = []

    def run(self, call: Call) -> None:
        buffers.dense_elements = buffers.FULL_DENSE_ELEMENTS if call.full else buffers.DENSE_ELEMENTS
        streams.current.handle = call.stream
        host.seen = Lineage.NONE
        last, self._last = self._last, call
        if not (call.again and last is not None and last.constructor == call.constructor):
            self._model = None
        self._load_inputs(call, reuse=call.again and last is not None and last.inputs == call.inputs)
        try:
            result = self._forward(call)
        except Unjudged:
            command(b"finish", [])
        except LoadError as error:
            session.fail(error)
        except BaseException as error:
            self._report_error(error)
        else:
            # A change of stream that the model left in place does not move the caller's.
            streams.current.handle = call.stream
            self._report_result(result)

    def _load_inputs(self, call: Call, *, reuse: bool) -> None:
        previous, self._tensors = (self._tensors if reuse else []), []
        for index, wanted in enumerate(call.inputs):
            if wanted.same_as is not None:
                self._tensors.append(self._tensors[wanted.same_as])
                continue
            if reuse and _is_intact(previous[index], wanted):
                tensor = previous[index]
                torch.autograd.graph.increment_version(tensor)
            else:
                tensor = _allocate(wanted)
            buffer = buffers.buffer_of(tensor)
            buffer.lineage = Lineage.INPUT
            command(b"load_input", buffer.handle, index)
            streams.queue_use(buffer, "the caller", writes=True)
            self._tensors.append(tensor)

    def _forward(self, call: Call) -> Any:
        def values(arguments: list[Any]) -> list[Any]:
            return [self._tensors[it[0]] if isinstance(it, tuple) else it for it in arguments]

        command(b"enter_user_code")
        try:
            with device.emulated(), torch.no_grad():
                if self._model is None:
                    torch.default_generator.manual_seed(_SEED)
                    model = in_pytorch(self._model_class, values(call.constructor), {})
                    self._model = model.cuda() if isinstance(model, torch.nn.Module) else model
                return in_pytorch(self._model, values(call.arguments), {})
        finally:
            command(b"leave_user_code")
            if builds.failure is not None:
                session.fail(builds.failure)

    def _report_error(self, error: BaseException) -> None:
        blame, message, line = errors.diagnose(error)
        if blame is Blame.REFUSAL:
            command(b"refuse", message, *line)
        elif blame is Blame.OURS:
            command(b"limitation", message, *line)
            command(b"finish", [])
        else:
            command(
                b"abandon", "crash", message, type(error).__name__, *(line if line.number else self._line())
            )

    def _report_result(self, result: Any) -> None:
        # A sequence of one is no way to return a tensor.
        outputs = list(result) if isinstance(result, (list, tuple)) and len(result) > 1 else [result]
        for output in outputs:
            if not isinstance(output, torch.Tensor) or output.is_meta or output.layout != torch.strided:
                what = "None" if output is None else f"a value of type {type(output).__name__}"
                message = f"forward returns {what}, not a tensor on the GPU"
                command(b"abandon", "wrong-shape", message, "not a tensor", *self._line())
                return
        for output in outputs:
            self._check_origin(output)
            streams.queue_use(buffers.buffer_of(output), "the caller", writes=False)
        command(b"finish", [(buffers.type_name(it.dtype), buffers.view_of(it)) for it in outputs])

    def _check_origin(self, output: torch.Tensor) -> None:
        buffer = buffers.buffer_of(output)
        if not buffer.on_device:
            session.report("wrong-shape", "device", "the result is on the CPU, not on the GPU", self._line())
        computed = buffer.lineage | host.seen & Lineage.KERNEL == Lineage.INPUT
        is_input = buffer.label is not None and buffer.label.is_input
        if computed and not is_input and output.numel() and command(b"launched"):
            message = "PyTorch's operations compute the result from the inputs; no kernel's work goes into it"
            session.report("no-kernel", "unused", message, self._line())

    def _line(self) -> Line:
        """Of `def forward`."""
        code = getattr(getattr(self._model_class, "forward", None), "__code__", None)
        return (
            Line(code.co_filename, code.co_firstlineno)
            if code and lines.is_users(code.co_filename)
            else Line()
        )


def _allocate(wanted: Input) -> torch.Tensor:
    label = Label(wanted.name, is_input=True)
    whole = buffers.allocate(
        (wanted.storage_elements,), (1,), getattr(torch, wanted.type), State.DEFINED, label
    )
    return whole.set_(whole.untyped_storage(), wanted.offset, wanted.shape, wanted.strides)


def _is_intact(tensor: torch.Tensor, wanted: Input) -> bool:
    return (tensor.shape, tensor.stride(), tensor.storage_offset()) == (
        wanted.shape,
        wanted.strides,
        wanted.offset,
    )


# The session calls this when the user's code crashes or hangs.
@ctypes.PYFUNCTYPE(ctypes.c_int)
def _script_line() -> int:
    line = lines.current()
    return line.number if line.file == session.FILE else 0


def serve() -> None:
    device.install()
    builds.install()
    command(b"begin_import")
    try:
        with device.emulated():
            subject = Subject(loading.load_model())
    except LoadError as error:
        session.fail(error)
    command(b"locate_script_with", ctypes.cast(_script_line, ctypes.c_void_p).value)
    # A collection after the fork would copy every page that holds an object.
    gc.freeze()
    command(b"ready", session.arch)
    while True:
        inputs, *rest = command(b"next")
        subject.run(Call([Input(*fields) for fields in inputs], *rest))
