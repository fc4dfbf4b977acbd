"""Answers the harness's questions about one problem, or one file's specs. problems/model.cpp asks them."""

from __future__ import annotations

import ctypes
import hashlib
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from warpcheck._common.script import brief

from .channel import Channel
from .model.effects import parts_of
from .model.memory import OutOfMemory, reraise_if_out_of_memory
from .model.source import ProblemError, Slip
from .problem import Problem, load_problem
from .sizes.built_in import find_built_in
from .sizes.folds import find_fold
from .sizes.windows import find_windows
from .specs.laws import Inapplicable, Observed
from .specs.spec_file import SpecFile
from .specs.spec_problem import SpecProblem

Answer = tuple[dict[str, Any], Sequence[Tensor]]


def _shapes(problem: Problem, request: dict[str, Any], _values: Tensor) -> Answer:
    return problem.shapes(request["sizes"]), []


def _structured(problem: Problem, request: dict[str, Any], values: Tensor) -> Answer:
    options = {"large": request["large"], "arrangements": request["patterns"]}
    return {}, [problem.structured(request["sizes"], request["input"], values, **options)]


def _repair(problem: SpecProblem, request: dict[str, Any], _values: Tensor) -> Answer:
    return {"sizes": problem.space.repair(request["sizes"], request["kept"])}, []


def _call(
    problem: Problem, request: dict[str, Any], values: Tensor
) -> tuple[list[Any], dict[str, Tensor], Tensor]:
    """Its arguments after those of any earlier calls, its parameters, and the values that follow them."""
    shapes, names = request["shapes"], request["parameters"]
    counts = [request["scalars"], *map(math.prod, shapes)]
    scalars, *flat, rest = values.split([*counts, len(values) - sum(counts)])
    tensors = [it.view(shape) for it, shape in zip(flat, shapes, strict=True)]
    forward = len(tensors) - len(names)
    arguments = [
        it
        for given in parts_of(tensors[:forward], request["calls"])
        for it in problem.arguments(request["sizes"], given, scalars.tolist())
    ]
    if request["backward"]:
        arguments += problem.upstream(tensors[:forward])
    return arguments, dict(zip(names, tensors[forward:], strict=True)), rest


def _bias(problem: Problem, request: dict[str, Any], values: Tensor) -> Answer:
    arguments, parameters, result = _call(problem, request, values)
    options = {"allowed": request["allow"], "calls": request["calls"]}
    bias = problem.bias(request["sizes"], arguments, parameters, request["output"], result, **options)
    return bias._asdict() if bias else {}, []


def _estimate(problem: Problem, request: dict[str, Any], values: Tensor) -> Answer:
    arguments, parameters, _ = _call(problem, request, values)
    estimate = problem.estimate(
        request["sizes"],
        arguments,
        parameters,
        backward=request["backward"],
        ordinary=request["ordinary"],
        thorough=request["thorough"],
        allowed=request["allow"],
        calls=request["calls"],
    )
    answer = {"shapes": [list(it.value.shape) for it in estimate.outputs], "tree_share": estimate.tree_share}
    return answer, [part for output in estimate.outputs for part in output]


def _law(problem: SpecProblem, request: dict[str, Any], values: Tensor) -> Answer:
    arguments, _, rest = _call(problem, request, values)
    counts = list(map(math.prod, request["outputs"]))
    calls = [
        [
            it.view(shape).to(getattr(torch, name))
            for it, shape, name in zip(each.split(counts), request["outputs"], request["types"], strict=True)
        ]
        for each in rest.split(max(sum(counts), 1))
    ]
    seen = Observed(arguments, calls[0], calls[1] if len(calls) > 1 else (), request["factor"])
    try:
        return {
            "breach": problem.laws.breach(
                request["law"], request["sizes"], seen, ordinary=request["ordinary"]
            )
        }, []
    except Inapplicable:
        return {}, []


def _windows(problem: Problem, request: dict[str, Any], _values: Tensor) -> Answer:
    windows = (
        [] if problem.stateful else find_windows(problem.space, problem.effects, thorough=request["thorough"])
    )
    return {"windows": [it._asdict() for it in windows]}, []


def _fold(problem: Problem, _request: dict[str, Any], _values: Tensor) -> Answer:
    fold = None if problem.stateful else find_fold(problem.space)
    return fold._asdict() if fold else {}, []


def _backward(problem: Problem, _request: dict[str, Any], _values: Tensor) -> Answer:
    return problem.backward._asdict(), []


def _operations(problem: Problem, request: dict[str, Any], _values: Tensor) -> Answer:
    return {"operations": list(problem.space.form(request["sizes"]).operations.items())}, []


def _built_in(problem: Problem, request: dict[str, Any], _values: Tensor) -> Answer:
    return {"axes": find_built_in(problem.space, request["texts"])}, []


def _state(problem: Problem, request: dict[str, Any], _values: Tensor) -> Answer:
    state = problem.initial_state(request["sizes"])
    return {"paths": list(state), "shapes": [list(it.shape) for it in state.values()]}, list(state.values())


_QUESTIONS: dict[str, Callable[[Any, dict[str, Any], Tensor], Answer]] = {
    "describe": lambda problem, _request, _values: (problem.description if problem else {}, []),
    "repair": _repair,
    "law": _law,
    "shapes": _shapes,
    "structured": _structured,
    "estimate": _estimate,
    "bias": _bias,
    "windows": _windows,
    "fold": _fold,
    "backward": _backward,
    "operations": _operations,
    "built_in": _built_in,
    "state": _state,
}


def _bytes_of(tensor: Tensor) -> memoryview:
    """Valid while the tensor lives. NumPy may be missing."""
    return memoryview((ctypes.c_char * (8 * tensor.numel())).from_address(tensor.data_ptr()))


def serve(path: str, channel: Channel, *, specs: bool) -> None:
    try:
        _serve(path, channel, specs=specs)
    except (OutOfMemory, MemoryError):
        channel.send({"out_of_memory": True})


def _failure(error: ProblemError) -> dict[str, Any]:
    reraise_if_out_of_memory(error.__cause__)
    return {"failure": str(error), "line": error.line, "our_limit": error.our_limit}


def _answer(loaded: Problem | SpecFile, request: dict[str, Any], values: Tensor) -> Answer:
    if isinstance(loaded, Problem):
        return _QUESTIONS[request["ask"]](loaded, request, values)
    if request["ask"] == "outline":
        return loaded.outline(request["spec"]), []
    return _QUESTIONS[request["ask"]](loaded.problem(request["spec"], request["chosen"]), request, values)


def _serve(path: str, channel: Channel, *, specs: bool) -> None:
    try:
        loaded = SpecFile(path) if specs else load_problem(path)
    except ProblemError as error:
        channel.send(_failure(error))
        return
    channel.send({"digest": hashlib.sha256(Path(path).read_bytes()).hexdigest()})
    while True:
        try:
            request, data = channel.receive()
        except EOFError:
            return
        values = torch.frombuffer(data, dtype=torch.float64) if data else torch.zeros(0, dtype=torch.float64)
        try:
            answer, tensors = _answer(loaded, request, values)
            dense = [it.detach().to("cpu", torch.float64).contiguous() for it in tensors if it.numel()]
        except Exception as error:
            reraise_if_out_of_memory(error)
            answer, dense = {"rejected": brief(error)}, []
            if isinstance(error, Slip) or request["ask"] in ("outline", "describe"):
                answer = _failure(error if isinstance(error, ProblemError) else ProblemError(brief(error)))
        channel.send(answer, list(map(_bytes_of, dense)))
