"""Finds by trial how a window of the result follows from windows of the inputs.

With that, sampled elements of the nominal result can be checked without building the nominal inputs.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..model.effects import Effects
from ..model.instance import Form, Instance, Runs, Shape
from ..model.memory import reraise_if_out_of_memory
from ..model.real_types import Widened, is_real
from .size_space import SizeSpace

_PROBE = 240
_MOST_PROBE_WORK = 1 << 28
_MOST_FAR_ELEMENTS = 1 << 22
_MARGINS = (0, 4, 16, 32)


class Window(NamedTuple):
    """Along `output_dim`, `output_step` results take `input_step` elements along each of `input_dims`.

    They need `margin` more steps on both sides.
    """

    output_dim: int
    input_dims: list[tuple[int, int]]  # The number of a tensor, and a dimension of it.
    input_step: int
    output_step: int
    margin: int
    outputs: Sequence[int] = (0,)  # Those that it holds for. They have one shape.


def find_windows(space: SizeSpace, effects: Effects, *, thorough: bool = False) -> list[Window]:
    """Those of the first output, which others may share. Only `thorough` ones may condemn a value."""

    def output_shapes(form: Form) -> list[Shape]:
        return [*(tuple(it.shape) for it in form.outputs), *effects.shapes(form)]

    base = space.form(space.base)
    windows: dict[int, Window] = {}
    lengths: dict[int, int] = {}  # By axis: enough for a window to leave out both ends.
    for k, axis in enumerate(space.axes):
        if axis.of_parameters:
            continue
        sizes = space.base
        sizes[k] = axis.base + -(-_PROBE // axis.multiple) * axis.multiple
        try:
            form = space.form(sizes)
        except Exception as error:
            reraise_if_out_of_memory(error)
            continue
        if form.work > _MOST_PROBE_WORK:
            continue
        grown = [_grown(new, old) for new, old in zip(form.inputs, base.inputs, strict=True)]
        trial = _Probe(space.instance(sizes), effects)
        new, old = output_shapes(form)[0], output_shapes(base)[0]
        for dim in _grown(new, old):
            ratio = (new[dim] - old[dim]) / (sizes[k] - axis.base)
            steps = (1, round(ratio)) if ratio >= 1 else (round(1 / ratio), 1)
            if found := next(filter(trial.holds, _candidates(dim, grown, *steps)), None):
                windows.setdefault(dim, found)
                lengths[k] = max(lengths.get(k, 0), (2 * found.margin + 3) * found.input_step)
    shapes = output_shapes(base)
    trials = [_together(space, lengths)] if windows else []
    if thorough and windows:
        trials += [_stretched(space, trials[0], axis) for axis in lengths]
    outputs = [
        k
        for k, shape in enumerate(shapes)
        if windows
        and shape == shapes[0]
        and all(_hold_together(space, effects, k, [*windows.values()], sizes) for sizes in trials)
    ]
    return [it._replace(outputs=outputs) for it in windows.values()] if outputs else []


def _together(space: SizeSpace, lengths: Mapping[int, int]) -> list[int]:
    """While the other axes are short, a margin can hide a dependence on position, such as a triangle's."""
    sizes = space.base
    for k, axis in enumerate(space.axes):
        if not axis.of_parameters:
            sizes[k] += -(-lengths.get(k, max(lengths.values())) // axis.multiple) * axis.multiple
    return sizes


def _stretched(space: SizeSpace, sizes: list[int], axis: int) -> list[int]:
    """As long along the axis as is affordable, for a dependence on position that starts far in."""
    while sizes[axis] < _MOST_FAR_ELEMENTS:
        longer = [*sizes]
        longer[axis] += sizes[axis] // space.axes[axis].multiple * space.axes[axis].multiple
        try:
            form = space.form(longer)
        except Exception as error:
            reraise_if_out_of_memory(error)
            break
        elements = sum(map(math.prod, form.inputs)) + sum(it.numel() for it in form.outputs)
        if elements > _MOST_FAR_ELEMENTS or space.volume(longer) > _MOST_PROBE_WORK:
            break
        sizes = longer
    return sizes


def _hold_together(
    space: SizeSpace, effects: Effects, output: int, windows: Sequence[Window], sizes: list[int]
) -> bool:
    try:
        return space.volume(sizes) <= _MOST_PROBE_WORK and _Probe(
            space.instance(sizes), effects, output
        ).holds_together(windows)
    except Exception as error:
        reraise_if_out_of_memory(error)
        return False


def _grown(new: Sequence[int], old: Sequence[int]) -> list[int]:
    return [dim for dim, (a, b) in enumerate(zip(new, old, strict=False)) if a > b]


def _candidates(dim: int, grown: list[list[int]], input_step: int, output_step: int) -> Iterator[Window]:
    for margin in _MARGINS:
        for choice in itertools.islice(itertools.product(*([*dims, None] for dims in grown)), 32):
            if chosen := [(k, it) for k, it in enumerate(choice) if it is not None]:
                yield Window(dim, chosen, input_step, output_step, margin)


class _Probe:
    def __init__(self, instance: Instance, effects: Effects, output: int = 0) -> None:
        self._runs = Runs(instance, {}, stateful=False, calling=effects.run)
        self._output = output
        # Values of both signs, so that no activation hides a dependence.
        self._arguments = [
            torch.randn(it.shape).to(it.dtype) if is_real(it) else it for it in instance.arguments()
        ]
        self._whole = self._runs.wide(self._arguments, Widened())[output]

    def holds(self, window: Window) -> bool:
        steps = self._steps(window)
        # A margin that spans the probe would pass any model.
        if steps < 4 * window.margin + 4 or self._whole.unique().numel() < 2:
            return False
        return all(
            self._holds_at([step], [window]) for step in (0, 1, *range(2, steps, steps // 7 + 1), steps - 1)
        )

    def holds_together(self, windows: Sequence[Window]) -> bool:
        """With each window in turn at another place than the rest."""
        ends = [self._steps(it) - 1 for it in windows]
        shares = itertools.product(range(len(ends)), [(0, 1), (1, 0), (0.5, 1), (1, 0.5)])
        places = [[int(end * share[k == apart]) for k, end in enumerate(ends)] for apart, share in shares]
        return all(self._holds_at(place, windows) for place in places)

    def _steps(self, window: Window) -> int:
        return int(self._whole.shape[window.output_dim]) // window.output_step

    def _holds_at(self, steps: Sequence[int], windows: Sequence[Window]) -> bool:
        arguments: list[Any] = list(self._arguments)
        places = [place for place, it in enumerate(arguments) if isinstance(it, Tensor)]
        firsts = [max(step - window.margin, 0) for step, window in zip(steps, windows, strict=True)]
        for step, first, window in zip(steps, firsts, windows, strict=True):
            cut = slice(first * window.input_step, (step + 1 + window.margin) * window.input_step)
            for k, dim in window.input_dims:
                arguments[places[k]] = arguments[places[k]][(slice(None),) * dim + (cut,)]
        try:
            part, wanted = self._runs.wide(arguments, Widened())[self._output], self._whole
            for step, first, window in zip(steps, firsts, windows, strict=True):
                count = window.output_step
                part = part.narrow(window.output_dim, (step - first) * count, count)
                wanted = wanted.narrow(window.output_dim, step * count, count)
        except Exception as error:
            reraise_if_out_of_memory(error)
            return False
        return part.shape == wanted.shape and bool(torch.allclose(part, wanted, rtol=1e-11, atol=1e-11))
