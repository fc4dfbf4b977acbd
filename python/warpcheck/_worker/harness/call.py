"""A call as the harness asks for it: runner::Call."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from warpcheck._common.manner import Manner

from .bridge import command


class Input(NamedTuple):
    name: str
    type: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    storage_elements: int
    same_as: int | None
    in_out: bool


class Source(NamedTuple):
    input: int | None
    paths: list[str]
    required: bool
    shape: tuple[int, ...]


class Call(NamedTuple):
    inputs: list[Input]
    results: int  # How many outputs are returned.
    sources: list[Source]  # Of the others: gradients if there is an upstream, else contents.
    upstream: list[int | None]
    # Each is a number, a Python expression, or an input's index in a tuple of its own.
    constructor: list[Any]
    arguments: list[Any]
    # The dotted path of a tensor in the model, and the index of the input that gives its values.
    state: list[list[Any]]
    list_state: bool
    again: bool
    full: bool
    coverage_probe: bool
    stream: int
    configuration: int
    most_weight: int
    sampled: bool
    list_operations: bool


# None at a file's top level, and in a script.
current: Call | None = None


def receive() -> Call:
    global current
    inputs, results, sources, *rest = command(b"next")
    current = Call([Input(*it) for it in inputs], results, [Source(*it) for it in sources], *rest)
    return current


def values_of(arguments: list[Any], tensors: Sequence[torch.Tensor]) -> list[Any]:
    def value(argument: Any) -> Any:
        if isinstance(argument, str):
            return literal(argument)
        return tensors[argument[0]] if isinstance(argument, tuple) else argument

    return [value(argument) for argument in arguments]


class Keywords(dict[str, Any]):
    """The last argument, if its text is as in `**{'stride': 2}`."""


def literal(text: str) -> Any:
    if text.startswith("**"):
        return Keywords(literal(text[2:]))
    return eval(
        text, {"__builtins__": {}, "torch": torch, "inf": math.inf, "nan": math.nan, "Manner": Manner}
    )
