"""Finds by trial which of a problem's constants are sizes, and which values they can take."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..model.inputs import Draws, tensors_of
from ..model.instance import Form, Instance, Slot, call
from ..model.memory import reraise_if_out_of_memory
from ..model.source import Constant
from .settings import Setting, find_settings
from .size_space import Axis, SizeSpace, needs_values

_DIVISORS_TRIED = 12
_DRAWS_TRIED = 8
# Through many batch norms of fewer values, a change in the last bit changes the result altogether.
_MANY_BATCH_NORMS = 6
_STEADY_BATCH = 16


class FoundSpace(SizeSpace):
    _least_batch = 0

    @property
    def kept(self) -> list[str]:
        """The whole numbers that stay as they are."""
        varied = {it.variable for axis in self.axes for it in axis.constants}
        varied |= {it.place.variable for it in self.settings if isinstance(it.place, Constant)}
        return list(
            dict.fromkeys(
                it.variable for it in self.source.constants if it.variable not in varied and not it.is_inner
            )
        )

    def outruns_its_indices(self) -> bool:
        """Whether a size inside get_inputs can fall below a bound of labels, which no shape shows."""
        inner = [k for k, axis in enumerate(self.axes) if any(it.is_inner for it in axis.constants)]
        if all(it.is_floating_point() for it in tensors_of(self.nominal.arguments)):
            return False
        for k in inner:
            least = [it.least if n == k else it.base for n, it in enumerate(self.axes)]
            instance = self.instance(least if self._valid(self.axes, least) else self.base)
            try:
                model = instance.model()
                for seed in range(_DRAWS_TRIED):
                    call(model, instance.arguments(Draws(seed)))
            except Exception as error:
                reraise_if_out_of_memory(error)
                return True
        return False

    def _find_sizes(self) -> None:
        candidates = self._candidates()
        start = self._start(candidates)
        if len(batches := self._form(candidates, start).batches) >= _MANY_BATCH_NORMS:
            self._least_batch = min(_STEADY_BATCH, *batches)
        self._find_axes(candidates, start)
        self._fit_growths()
        self.settings = find_settings(self.source, {it for axis in self.axes for it in axis.constants})
        self.settings = list(filter(self._keeps_parameters, self.settings))

    def _checked(self, form: Form) -> Form:
        if any(0 < it < self._least_batch for it in form.batches):
            raise ValueError("a batch norm would have too few values for the result to be steady")
        return super()._checked(form)

    def _keeps_parameters(self, setting: Setting) -> bool:
        """A flag such as `bias` adds one, which makes another problem."""
        if setting.others != [1 - setting.nominal]:
            return True
        try:
            self._checked(
                Instance(self.source, {setting.place: setting.others[0]}).form(meta=True, forward=False)
            )
        except Exception:
            return False
        return True

    def _candidates(self) -> list[Axis]:
        """A size lengthens an input, or the channels of a parameter. Windows and strides are settings."""
        axes = []
        for constant, value in self.source.constants.items():
            # The constructor may want it to grow with its equals, as a depthwise layer's channels do.
            equals = [it for it, other in self.source.constants.items() if other == value]
            form = self._doubled([constant]) or self._doubled(equals)
            if form is None:
                continue
            channels = [[shape[:2] for shape in it.parameters.values()] for it in (form, self.nominal)]
            if value > 0 and (_grew(form.inputs, self.nominal.inputs) or _grew(*channels)):
                axes.append(Axis((constant,), value, form.parameters != self.nominal.parameters))
        return axes

    def _doubled(self, constants: Sequence[Constant]) -> Form | None:
        values: dict[Constant | Slot, int] = {it: 2 * self.source.constants[it] for it in constants}
        try:
            return self._checked(Instance(self.source, values).form(meta=True, forward=False))
        except Exception as error:
            reraise_if_out_of_memory(error)
            return None

    def _start(self, axes: list[Axis]) -> list[int]:
        """Valid sizes: the nominal ones, unless the model loops over them, or must see too many values."""
        nominal = [axis.nominal for axis in axes]
        short, longer = ([min(size, cap) for size in nominal] for cap in (8, 16))
        if (
            (first := self._valid(axes, short))
            and (second := self._valid(axes, longer))
            and first.steps < second.steps
        ):
            return short
        try:
            self._form(axes, nominal)
        except Exception as error:
            if not needs_values(error):
                raise self.source.explain("Model fails on the problem's own inputs", error) from error
            for cap in (8, 16, 32, 64, 128):
                if self._valid(axes, sizes := [min(size, cap) for size in nominal]):
                    return sizes
            what = "Model's shapes cannot be found without its values, which are too many"
            raise self.source.explain(what, error, our_limit=True) from error
        return nominal

    def _find_axes(self, candidates: list[Axis], start: list[int]) -> None:
        def can_double(chosen: Sequence[int]) -> bool:
            return bool(
                self._valid(candidates, [it * (2 if k in chosen else 1) for k, it in enumerate(start)])
            )

        # A constant that cannot change alone may do so with its equals: first those like it, then all.
        bound = [k for k in range(len(candidates)) if not can_double([k])]
        groups = {k: [k] for k in range(len(candidates)) if k not in bound}
        for k in bound:
            equals = [other for other, axis in enumerate(candidates) if axis.nominal == candidates[k].nominal]
            if not any(k in group for group in groups.values()):
                tied = next(filter(can_double, ([it for it in equals if it in bound], equals)), [])
                groups = {first: group for first, group in groups.items() if first not in tied}
                groups |= {tied[0]: tied} if tied else {}
        sizes = []
        for k, tied in sorted(groups.items()):
            constants = tuple(candidates[other].constants[0] for other in tied)
            of_parameters = any(candidates[other].of_parameters for other in tied)
            self.axes.append(Axis(constants, candidates[k].nominal, of_parameters))
            sizes.append(start[k])

        def valid_along(k: int) -> Callable[[int], bool]:
            return lambda size: bool(self._valid(self.axes, [*sizes[:k], size, *sizes[k + 1 :]]))

        for k, axis in enumerate(self.axes):
            divisors = (it for it in range(1, min(sizes[k], 1 << 12)) if sizes[k] % it == 0)
            tried = (it for it, _ in zip(divisors, range(_DIVISORS_TRIED), strict=False))
            multiple = next((it for it in tried if valid_along(k)(sizes[k] + it)), sizes[k])
            self.axes[k] = axis._replace(multiple=multiple)
        for k, axis in enumerate(self.axes):
            sizes[k] = _least(valid_along(k), 3, sizes[k], axis.multiple)
        for k, axis in enumerate(self.axes):
            self.axes[k] = axis._replace(
                base=sizes[k], least=_least(valid_along(k), 1, sizes[k], axis.multiple)
            )


def _grew(new: Sequence[Sequence[int]], old: Sequence[Sequence[int]]) -> bool:
    return any(a > b for shapes in zip(new, old, strict=True) for a, b in zip(*shapes, strict=False))


def _least(valid: Callable[[int], bool], floor: int, known: int, multiple: int) -> int:
    """The least valid multiple from `floor` on, given that `known` is valid."""
    low = -(-floor // multiple) - 1  # In multiples. Invalid, or below the floor.
    high = known // multiple
    step = 1
    while low + 1 < high:
        middle = min(low + step, (low + high) // 2)
        if valid(middle * multiple):
            high = middle
        else:
            low, step = middle, 2 * step
    return high * multiple
