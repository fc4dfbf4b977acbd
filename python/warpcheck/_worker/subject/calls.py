"""Serves the harness's calls on the executor: makes the inputs, runs ModelNew, and reports the outcome."""

from __future__ import annotations

import ctypes
from typing import Any

import torch

from warpcheck._specs.calling import FlatCall

from ..device import emulation, host, pace, randomness, streams
from ..extension import builds
from ..harness import errors, session, tally
from ..harness.bridge import command
from ..harness.call import Call, Input, receive, values_of
from ..harness.errors import Blame
from ..harness.session import NOWHERE, Line, LoadError, Unjudged
from ..tensors import buffers, taint, virtual
from ..tensors.buffers import Label, State, Taint
from ..triton import triton_import
from . import branches, loading, models, outputs, tampering


class Subject:
    def __init__(self, model_class: Any) -> None:
        self._model_class = model_class
        self._model: Any = None
        self._last: Call | None = None
        self._tensors: list[torch.Tensor] = []

    @property
    def _line(self) -> Line:
        return models.forward_line(self._model_class if self._model is None else self._model)

    def run(self, call: Call) -> None:
        """The answer is sent when the next call is asked for, by which time no frame holds a tensor."""
        buffers.dense_elements = buffers.FULL_DENSE_ELEMENTS if call.full else buffers.DENSE_ELEMENTS
        host.takes_unknown = call.coverage_probe
        last, self._last = self._last, call
        if not (
            (call.again or call.coverage_probe) and last is not None and last.constructor == call.constructor
        ):
            self._model = None
        self._load_inputs(call, reuse=call.again and last is not None and last.inputs == call.inputs)
        taint.begin_call([it for it, of in zip(self._tensors, call.inputs, strict=True) if not of.in_out])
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
            if call.coverage_probe:
                command(b"finish", [])
            elif call.list_state:
                models.report_state(
                    self._model, lambda it: it.double().contiguous() if buffers.is_defined(it) else None
                )
            else:
                self._report_result(call, result)

    def forget(self) -> None:
        self._model = self._last = None
        self._tensors = []
        taint.begin_call(())

    def _load_inputs(self, call: Call, *, reuse: bool) -> None:
        previous, self._tensors = (self._tensors if reuse else []), []
        for index, wanted in enumerate(call.inputs):
            if wanted.same_as is not None:
                self._tensors.append(self._tensors[wanted.same_as])
                continue
            kept = reuse and _is_intact(previous[index], wanted)
            tensor = previous[index] if kept else _allocate(wanted)
            buffer = buffers.buffer_of(tensor)
            before = tensor.detach().clone() if kept and not buffer.virtual else None
            buffer.taint = Taint.INPUT
            command(b"load_input", buffer.handle, index)
            # A loop that times a model passes it the same tensors, unchanged.
            if kept and not call.coverage_probe and (before is None or not torch.equal(before, tensor)):
                torch.autograd.graph.increment_version(tensor)
            self._tensors.append(tensor)

    def _forward(self, call: Call) -> Any:
        branches.forget()
        if call.coverage_probe:
            virtual.spare_values()
        command(b"enter_user_code")
        try:
            with emulation.emulated(), torch.no_grad():
                if self._model is None:
                    self._construct(call)
                if call.list_state:
                    return None
                streams.current.handle = call.stream
                with buffers.plain():
                    for tensor in self._tensors:
                        streams.queue_use(buffers.buffer_of(tensor), "the caller", writes=True)
                with pace.kept_for(call), tally.kept_for(call):
                    return outputs.run(call, self._model, self._tensors)
        finally:
            command(b"leave_user_code")
            tampering.verify()
            branches.report()
            if builds.failure is not None:
                session.fail(builds.failure)

    def _construct(self, call: Call) -> None:
        """A model is made on the null stream, long before its inputs are."""
        streams.current.handle = 0
        arguments = values_of(call.constructor, self._tensors)
        randomness.seed_both(models.SEED)
        # No size may shrink a layer. Where every block runs, its weights must have values all the same.
        usual = buffers.dense_elements
        buffers.dense_elements = usual if call.sampled else buffers.FULL_DENSE_ELEMENTS
        self._model = models.construct(self._model_class, arguments)
        buffers.dense_elements = usual
        for path, index in call.state:
            if not models.give_values(self._model, path, self._tensors[index]):
                session.lack(f"a way to give values to {path}, whose size is not the problem's", NOWHERE)
        streams.runtime("cudaDeviceSynchronize")

    def _report_error(self, error: BaseException) -> None:
        blame, message, line = errors.diagnose(error)
        if blame is Blame.REFUSAL:
            command(b"refuse", message, line)
        elif blame is Blame.OURS:
            command(b"limitation", message, line)
            command(b"finish", [])
        else:
            command(b"abandon", "crash", message, type(error).__name__, (line if line.number else self._line))

    def _report_result(self, call: Call, found: outputs.Outputs) -> None:
        tampering.verify_results(found.results)
        for output in found.results:
            if not isinstance(output, torch.Tensor) or output.is_meta or output.layout != torch.strided:
                what = "None" if output is None else f"a value of type {type(output).__name__}"
                message = f"forward returns {what}, not a tensor on the GPU"
                command(b"abandon", "wrong-shape", message, "not a tensor", self._line)
                return
            if not buffers.on_device(output):
                session.report(
                    "wrong-shape", "device", "the result is on the CPU, not on the GPU", self._line
                )
        # A backward pass may be written in PyTorch, and the call alone is judged without it.
        if not call.upstream:
            changed = [self._tensors[it.input] for it in call.sources if it.input is not None]
            self._check_taints(found.results, changed)
        described, nothing = [], torch.empty(0)
        for output in (*found.results, *found.others):
            tensor = nothing if output is None else output
            streams.queue_view(tensor, "the caller", writes=False)
            described.append(
                ("" if output is None else buffers.type_name(tensor.dtype), buffers.view_of(tensor))
            )
        command(b"finish", described)

    def _check_taints(self, results: list[torch.Tensor], changed: list[torch.Tensor]) -> None:
        # A kernel may do all of its work in place, and a spec may leave any one result to PyTorch.
        if not isinstance(self._model, FlatCall) and not any(
            buffers.buffer_of(it).taint & Taint.KERNEL for it in changed
        ):
            for output in results or changed:
                self._check_taint(output)
        if all(map(taint.is_pytorchs, (*results, *changed))):
            command(b"idle_kernels", self._line)

    def _check_taint(self, output: torch.Tensor) -> None:
        buffer = buffers.buffer_of(output)
        found = buffer.taint | taint.seen_by_host & Taint.KERNEL
        computed = found & (Taint.INPUT | Taint.KERNEL) == Taint.INPUT
        is_input = buffer.label is not None and buffer.label.is_input
        if computed and not is_input and output.numel() and command(b"launched"):
            message = "PyTorch's operations compute the result from the inputs; no kernel's work goes into it"
            session.report("no-kernel", "unused", message, self._line)


def _allocate(wanted: Input) -> torch.Tensor:
    label = Label(wanted.name, is_input=not wanted.in_out)
    whole = buffers.allocate(
        (wanted.storage_elements,), (1,), getattr(torch, wanted.type), State.DEFINED, label
    )
    return whole.set_(whole.untyped_storage(), wanted.offset, wanted.shape, wanted.strides)


def _is_intact(tensor: torch.Tensor, wanted: Input) -> bool:
    found = (tensor.shape, tensor.stride(), tensor.storage_offset())
    return found == (wanted.shape, wanted.strides, wanted.offset)


def serve() -> None:
    emulation.install()
    builds.install()
    triton_import.install()
    branches.install()
    command(b"begin_import")
    try:
        with emulation.emulated():
            model_class = loading.load_model()
    except LoadError as error:
        session.fail(error)
    subject = Subject(model_class)
    forget = ctypes.PYFUNCTYPE(None)(subject.forget)
    command(b"forget_with", ctypes.cast(forget, ctypes.c_void_p).value)
    loading.announce(loading.symbols_of(model_class))
    while True:
        subject.run(receive())
