"""The sizes of a problem or a spec: the form of a call at any of them, and what it costs."""

from __future__ import annotations

import abc
import contextlib
import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..model.instance import Form, Instance, Slot
from ..model.memory import reraise_if_out_of_memory
from ..model.source import Constant, ProblemError, Source
from .extrapolation import Extrapolation
from .settings import Setting

# A model that must see values is run on real ones, up to this many.
_MOST_REAL_ELEMENTS = 1 << 22
# Below this, real tensors are quicker than meta ones, and PyTorch checks more.
_SMALL = 1 << 17
# A model that loops over a size is not run for its shapes past this many more operations than at its base.
_MOST_STEPS = 1000


class Axis(NamedTuple):
    constants: tuple[Constant, ...]  # Several if they must stay equal.
    nominal: int
    of_parameters: bool
    multiple: int = 1
    least: int = 1
    base: int = 1  # Small, and valid together with the base of every other axis.
    most: int | None = None

    @property
    def name(self) -> str:
        return str(self.constants[0])


class Growth(NamedTuple):
    """A count that is `at_base` times ((size - shift) / (base - shift)) ** power along each axis.

    Where sizes add, as in a concatenation, that is far too much. So it is no more than `at_nominal` times
    (size / nominal) ** power along the axes that are past their nominal size.
    """

    at_base: float
    powers: list[int]
    shifts: list[float]
    at_nominal: float | None


class SizeSpace(abc.ABC):
    def __init__(self, source: Source) -> None:
        self.source = source
        self.axes: list[Axis] = []
        self.growths: list[Growth] = []  # Of each input, each output, the parameters together, and the work.
        self.steps = Growth(0, [], [], None)  # Of the operations.
        self.settings: list[Setting] = []
        try:
            self.nominal = Instance(source, {}).form(meta=True, forward=False)
        except Exception as error:
            raise source.explain("the inputs fail as tensors that have no values", error) from error
        self._find_sizes()

    @abc.abstractmethod
    def _find_sizes(self) -> None:
        """Sets the axes and any settings, and calls _fit_growths."""

    @property
    @abc.abstractmethod
    def kept(self) -> list[str]:
        """The names of the numbers that stay as they are."""

    def declare_dropouts(self, count: int) -> None:
        self.source.dropouts = count
        self.nominal = Instance(self.source, {}).form(meta=True, forward=False)

    def unconstrained(self) -> contextlib.AbstractContextManager[Any]:
        """In it, sizes need not keep to what is declared of them."""
        return contextlib.nullcontext()

    @property
    def base(self) -> list[int]:
        return [axis.base for axis in self.axes]

    def instance(self, sizes: Sequence[int]) -> Instance:
        """Here and below, the sizes may be followed by a value for each setting."""
        return self._instance(self.axes, sizes)

    def volume(self, sizes: Sequence[int]) -> float:
        """About the elements and the work of a call, together."""
        return sum(self._count(growth, sizes[: len(self.axes)]) for growth in self.growths)

    def form(self, sizes: Sequence[int]) -> Form:
        """Raises what the problem raises."""
        if self._more_steps(sizes) > _MOST_STEPS and self._extrapolation.holds:
            return self._extrapolated(sizes)
        if self.volume(sizes) < _SMALL:
            return self._checked(self.instance(sizes).form(meta=False))
        try:
            return self._form(self.axes, sizes)
        except (RuntimeError, TypeError) as error:
            if not needs_values(error) or not self._extrapolation.holds:
                raise
        return self._extrapolated(sizes)

    def _more_steps(self, sizes: Sequence[int]) -> float:
        return self._count(self.steps, sizes[: len(self.axes)]) - self.steps.at_base

    def _extrapolated(self, sizes: Sequence[int]) -> Form:
        bare = self._checked(self.instance(sizes).form(meta=True, forward=False))
        return self._extrapolation.completed(bare, sizes[: len(self.axes)])

    @functools.cached_property
    def _extrapolation(self) -> Extrapolation:
        probes = [self.base, [3 * it for it in self.base]]
        for k, axis in enumerate(self.axes):
            probes += [self._along(k, 2 * axis.base), self._along(k, 4 * axis.base + axis.multiple)]
        with self.unconstrained():
            return Extrapolation([(it, form) for it in probes if (form := self._valid(self.axes, it))])

    def _along(self, axis: int, size: int) -> list[int]:
        return [size if k == axis else it for k, it in enumerate(self.base)]

    def _instance(self, axes: Sequence[Axis], sizes: Sequence[int]) -> Instance:
        values: dict[Constant | Slot, int] = {
            it: size for axis, size in zip(axes, sizes, strict=False) for it in axis.constants
        }
        settings = zip(self.settings, sizes[len(axes) :], strict=False)
        return Instance(
            self.source, values | {it.place: value for it, value in settings if value != it.nominal}
        )

    def _form(self, axes: Sequence[Axis], sizes: Sequence[int]) -> Form:
        instance = self._instance(axes, sizes)
        try:
            return self._checked(instance.form(meta=True))
        except (RuntimeError, TypeError) as error:
            if not needs_values(error):
                raise
            bare = instance.form(meta=True, forward=False)
            if sum(map(math.prod, [*bare.inputs, *bare.parameters.values()])) > _MOST_REAL_ELEMENTS:
                raise
        return self._checked(instance.form(meta=False))

    def _checked(self, form: Form) -> Form:
        ranks = [list(map(len, it.inputs)) for it in (form, self.nominal)]
        if ranks[0] != ranks[1] or form.parameters.keys() != self.nominal.parameters.keys():
            raise ValueError("these sizes change the model's arguments or parameters")
        return form

    def _valid(self, axes: Sequence[Axis], sizes: Sequence[int]) -> Form | None:
        try:
            form = self._form(axes, sizes)
        except Exception as error:
            reraise_if_out_of_memory(error)
            return None
        return form if all(it.numel() for it in form.outputs) else None

    def _fit_growths(self) -> None:
        def counts(sizes: Sequence[int]) -> list[int] | None:
            with self.unconstrained():
                form = self._valid(self.axes, sizes)
            if form is None:
                return None
            arrays = [*map(math.prod, form.inputs), *(it.numel() for it in form.outputs)]
            return [*arrays, sum(map(math.prod, form.parameters.values())), form.work, form.steps]

        at_base = counts(self.base)
        if at_base is None:
            raise ProblemError(f"{self.source.called} gives an empty result, so there is nothing to compare")
        growths = [Growth(count, [], [], None) for count in at_base]
        for k, axis in enumerate(self.axes):
            # A loop over the axis shows long before it takes seconds.
            probe = counts(self._along(k, 8 * axis.base))
            far = (16 if probe and probe[-1] > 2 * at_base[-1] else 256) * axis.base
            near_counts, far_counts = counts(self._along(k, far)), counts(self._along(k, 2 * far))
            for term, growth in enumerate(growths):
                power, shift = int(growth is not growths[-1]), 0.0
                if near_counts and far_counts:
                    power = max(round(math.log2(max(far_counts[term], 1) / max(near_counts[term], 1))), 0)
                    ratio = (near_counts[term] / max(growth.at_base, 1)) ** (1 / power) if power else 1
                    if ratio > 1:
                        shift = min((ratio * axis.base - far) / (ratio - 1), axis.base - 0.5)
                growth.powers.append(power)
                growth.shifts.append(shift)
        *self.growths, self.steps = growths
        nominal = [axis.nominal for axis in self.axes]
        if self._more_steps(nominal) <= _MOST_STEPS and (most := counts(nominal)):
            self.growths = [
                it._replace(at_nominal=count) for it, count in zip(self.growths, most, strict=False)
            ]

    def _count(self, growth: Growth, sizes: Sequence[int]) -> float:
        factors = zip(sizes, self.base, growth.shifts, growth.powers, strict=True)
        count = growth.at_base * math.prod(
            (max(size - shift, 0.5) / (base - shift)) ** power for size, base, shift, power in factors
        )
        past = zip(sizes, self.axes, growth.powers, strict=True)
        excess = math.prod(max(size / axis.nominal, 1) ** power for size, axis, power in past)
        return float(count if growth.at_nominal is None else min(count, growth.at_nominal * excess))


def needs_values(error: Exception) -> bool:
    return isinstance(error, NotImplementedError) or "meta" in str(error).lower()
