"""The sizes that a spec declares, under its limits and assumptions and those of its reference."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Sequence

from warpcheck._common.script import brief
from warpcheck._specs.declaration import Excluded, unassuming

from ..model.inputs import is_scalar, tensors_of
from ..model.instance import Form, call
from ..model.memory import reraise_if_out_of_memory
from ..model.source import ProblemError, Slip, line_of
from ..sizes.size_space import Axis, SizeSpace, needs_values
from .repair import approach
from .spec_source import SpecSource

_BASE = 3
# A size that lengthens no array, such as a count of steps, goes up to this, or four times the nominal.
_MOST_WITHOUT_GROWTH = 64


class DeclaredSpace(SizeSpace):
    source: SpecSource

    @property
    def kept(self) -> list[str]:
        return self.source.spec.kept

    def unconstrained(self) -> contextlib.AbstractContextManager[None]:
        return unassuming()

    def form(self, sizes: Sequence[int]) -> Form:
        for (name, limit), size in zip(self.source.spec.sizes.items(), sizes, strict=True):
            if objection := limit.objection(size):
                raise ValueError(f"{name} must be {objection}")
        try:
            return super().form(sizes)
        except (AttributeError, ImportError, NameError) as error:
            raise Slip(f"the reference fails: {brief(error)}", line_of(error, self.source.path)) from error

    def first_rejection(self) -> str:
        """Of small sizes that the inputs accept and the reference does not. That narrows a check unasked."""
        for k, axis in enumerate(self.axes):
            for size in axis.least, axis.base + axis.multiple:
                sizes = self._along(k, min(size, axis.most or size))
                try:
                    self.form(sizes)
                except (Excluded, Slip):
                    continue
                except Exception as error:
                    named = ", ".join(f"{it.name}={size}" for it, size in zip(self.axes, sizes, strict=True))
                    return f"{named} ({brief(error)})"
        return ""

    def repair(self, sizes: Sequence[int], kept: int) -> list[int]:
        return approach(sizes, self.base, [*self.source.spec.sizes.values()], self._accepts, kept)

    def _accepts(self, sizes: Sequence[int]) -> bool:
        try:
            return all(it.numel() for it in self.form(sizes).outputs)
        except Exception as error:
            reraise_if_out_of_memory(error)
            return False

    def _find_sizes(self) -> None:
        self.source.require_fitting_calls()
        limits = [*self.source.spec.sizes.values()]
        for (constant, size), limit in zip(self.source.constants.items(), limits, strict=True):
            step = limit.multiple_of
            least, most = -(-max(limit.min, 1) // step) * step, limit.max and limit.max // step * step
            small = max(least, -(-_BASE // step) * step)
            self.axes.append(Axis((constant,), size, False, step, least, min(small, most or small), most))
        nominal = [it.nominal for it in self.axes]
        start = next((it for it in self._small_sizes() if self._valid(self.axes, it)), nominal)
        self._require(start)
        base = approach(self.base, start, limits, lambda it: bool(self._valid(self.axes, it)))
        self.axes = [axis._replace(base=size) for axis, size in zip(self.axes, base, strict=True)]
        self._learn_what_is_returned()
        self._pin_floats()
        self._fit_growths()
        self._require(nominal)
        for k, axis in enumerate(self.axes):
            if axis.most is None and not any(it.powers[k] for it in self.growths[:-1]):
                most = max(_MOST_WITHOUT_GROWTH // axis.multiple * axis.multiple, 4 * axis.nominal)
                self.axes[k] = axis._replace(most=most)

    def _small_sizes(self) -> Iterator[list[int]]:
        """The smallest first: the nominal ones cut to a common limit, or divided by a common power of two."""
        candidates = [self.base]
        for shift in range(max((it.nominal.bit_length() for it in self.axes), default=0)):
            candidates.append([min(it.nominal, 1 << shift) for it in self.axes])
            candidates.append([it.nominal >> shift for it in self.axes])
        fitted = {
            tuple(
                max(size // axis.multiple * axis.multiple, axis.base)
                for size, axis in zip(it, self.axes, strict=True)
            )
            for it in candidates
        }
        return map(list, sorted(fitted, key=lambda it: (math.prod(it), it)))

    def _require(self, sizes: Sequence[int]) -> None:
        try:
            self.form(sizes) if self.growths else self._form(self.axes, sizes)
        except Exception as error:
            reraise_if_out_of_memory(error)
            if needs_values(error):
                what = "warpcheck lacks the reference's shapes, which need more values than fit"
                raise self.source.explain(what, error, our_limit=True) from error
            raise self.source.explain("the reference fails on the spec's own inputs", error) from error

    def _learn_what_is_returned(self) -> None:
        """An operation in place returns its argument, and a kernel's launcher need not."""
        if self.source.spec.reference is None:
            return
        instance = self.instance(self.base)
        arguments = instance.arguments()
        versions = {id(it): it._version for it in tensors_of(arguments)}
        results = call(lambda *leaves: self.source.results(leaves), arguments)
        changed = {
            id(it): k
            for k, it in enumerate(arguments)
            if id(it) in versions and it._version != versions[id(it)]
        }
        if not results:
            self.source.returns = "nothing"
        elif all(id(it) in changed for it in results) and not any(
            it.requires_grad for it in tensors_of(arguments)
        ):
            self.source.returns = [changed[id(it)] for it in results]

    def _pin_floats(self) -> None:
        """Those that follow from the sizes or shape a result, or of which the reference takes only some."""
        instance = self.instance(self.base)
        shapes = [it.shape for it in call(instance.model(), instance.arguments())]

        def takes(place: int, value: float) -> bool:
            arguments = instance.arguments()
            arguments[place] = value
            try:
                return [it.shape for it in call(instance.model(), arguments)] == shapes
            except (RuntimeError, ValueError, AssertionError, IndexError):
                return False

        try:
            with self.unconstrained():
                doubled = self.instance([2 * it.nominal for it in self.axes]).form(meta=True, forward=False)
        except Exception:
            doubled = self.nominal
        for place, values in enumerate(
            zip(self.nominal.arguments, instance.arguments(), doubled.arguments, strict=True)
        ):
            if is_scalar(value := values[0]) and not (
                len(set(map(repr, values))) == 1
                and all(takes(place, it) for it in (-value - 1, 1000 * value + 1000))
            ):
                self.source.pinned.add(place)
        self.nominal = self.instance([it.nominal for it in self.axes]).form(meta=True, forward=False)

    def _checked(self, form: Form) -> Form:
        types = [[it.dtype for it in tensors_of(each.arguments)] for each in (form, self.nominal)]
        if types[0] != types[1]:
            raise ProblemError("these sizes change the types of the arguments")
        return super()._checked(form)
