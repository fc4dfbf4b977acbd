"""Names a tensor that was made with no name, by the way in which a launch spells it."""

from __future__ import annotations

import ast
import functools
import sys
import warnings
from collections.abc import Mapping, Sequence
from types import FrameType

from torch import Tensor

from ..harness import lines
from ..tensors import buffers
from . import sources

_LONGEST = 40


@functools.cache
def _launches_in(file: str) -> list[ast.Call]:
    """Calls of the form kernel[grid](...)."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python gave them as it compiled the file.
            tree = ast.parse("\n".join(lines.of_file(file)))
    except SyntaxError:  # It has changed since it was imported.
        return []
    return [it for it in ast.walk(tree) if isinstance(it, ast.Call) and isinstance(it.func, ast.Subscript)]


@functools.cache
def _spellings(file: str, number: int, parameters: tuple[str, ...]) -> dict[str | None, str]:
    """The text of each argument of the launch at that line."""
    calls = [it for it in _launches_in(file) if it.lineno <= number <= (it.end_lineno or 0)]
    if len(calls) != 1 or any(isinstance(it, ast.Starred) for it in calls[0].args):
        return {}
    given = [*zip(parameters, calls[0].args, strict=False), *((it.arg, it.value) for it in calls[0].keywords)]
    return {parameter: text for parameter, node in given if len(text := ast.unparse(node)) <= _LONGEST}


def give(tensors: Mapping[str, Tensor], parameters: Sequence[str]) -> None:
    frame: FrameType = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(sources.LIBRARIES):
        frame = frame.f_back
    spellings = _spellings(frame.f_code.co_filename, frame.f_lineno, tuple(parameters))
    # Of two parameters with one buffer, the first names it.
    for parameter, tensor in reversed(list(tensors.items())):
        name = spellings.get(parameter, f"the tensor passed as {parameter}")
        buffers.buffer_of(tensor).rename(name, is_provisional=True)


def parameters(tensors: Mapping[str, Tensor]) -> list[tuple[str, str]]:
    """Context::parameters in the bridge."""
    return [(label.name, name) for name, it in tensors.items() if (label := buffers.buffer_of(it).label)]
