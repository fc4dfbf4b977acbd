"""A problem or a spec as the harness sees it: one more operator, with sizes, arguments and a reference."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from warpcheck._common.manner import Manner, unpacked
from warpcheck._specs.calling import names_in

from .model import patterns
from .model.first_calls import make_first_calls
from .model.inputs import in_doubles, is_scalar, tensors_of
from .model.instance import Runs, parameters_of, state_of
from .model.origins import Origin, trace_origins
from .model.source import ProblemError, ProblemSource
from .sizes.found_space import FoundSpace
from .sizes.size_space import SizeSpace
from .tolerance import monte_carlo
from .tolerance.backward import Backward, NudgedRuns, estimate_call, find_backward
from .tolerance.bias import Bias, find_bias

_MOST_ELEMENTS = 1 << 26
_TYPES = {
    *("bfloat16", "bool", "float16", "float32", "float64", "float8_e4m3fn", "float8_e5m2"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
}


def load_problem(path: str) -> Problem:
    """Raises ProblemError."""
    source = ProblemSource(path)
    space = FoundSpace(source)
    if space.outruns_its_indices():
        source.constants = {it: value for it, value in source.constants.items() if not it.is_inner}
        space = FoundSpace(source)
    return Problem(space, with_dropout=True)


class Problem:
    def __init__(self, space: SizeSpace, *, with_dropout: bool = False) -> None:
        """Unless `with_dropout`, that is randomness like any other. Raises ProblemError."""
        self.space = space
        self.instance = functools.lru_cache(4)(space.instance)
        self._form = functools.lru_cache(4)(space.form)
        if sum(it.at_base for it in space.growths[:-1]) > _MOST_ELEMENTS:
            raise ProblemError(
                "the problem is too large to run, and no size makes it smaller", our_limit=True
            )
        try:
            self.effects, dropouts, self.stateful = make_first_calls(
                space.instance(space.base), space.source.called, with_dropout=with_dropout
            )
            if dropouts:
                space.declare_dropouts(dropouts)
            self._base = self.instance(tuple(space.base))
            self.origins = self._trace_origins()
            self.description = self._describe()
        except Exception as error:
            raise space.source.explain(f"{space.source.called} fails on the CPU", error) from error

    @functools.cached_property
    def backward(self) -> Backward:
        return find_backward(self._base)

    def shapes(self, sizes: Sequence[int]) -> dict[str, Any]:
        """Raises what the problem raises."""
        form = self._form(tuple(sizes))
        forward = ["" if _is_varied(it) else _literal(it) for it in form.arguments]
        calls = {"constructor": list(map(_literal, form.constructor)), "forward": forward}
        for name, literals in calls.items() if len(sizes) > len(self.space.axes) else ():
            literals.append("**" + _literal(self.instance(tuple(sizes)).keywords(name)))
        return {
            "inputs": [*form.inputs, *form.parameters.values()],
            "outputs": [*(list(it.shape) for it in form.outputs), *self.effects.shapes(form)],
            "largest": max(map(math.prod, form.shapes), default=0),
            "views": [(it.stride(), it.storage_offset()) for it in tensors_of(form.arguments)],
            **calls,
        }

    def structured(
        self, sizes: Sequence[int], number: int, raw: Tensor, *, large: bool, arrangements: Sequence[str] = ()
    ) -> Tensor:
        """What get_inputs makes of the raw values of a tensor's sources, each in a pattern or in none."""
        origin, instance, shapes = (
            self.origins[number],
            self.instance(tuple(sizes)),
            self._form(tuple(sizes)).inputs,
        )
        parts = dict(
            zip(origin.sources, raw.split([math.prod(shapes[k]) for k in origin.sources]), strict=True)
        )
        wanted = dict(zip(origin.sources, arrangements, strict=False))
        sources = {k: self.origins[k] for k in origin.sources}
        seeds = {
            k: hash(tuple(parts[k][:16].nan_to_num().tolist())) % (1 << 32) if it.draw is None else 0
            for k, it in sources.items()
        }
        draws = patterns.Arranged(
            seeds[number],
            seeds={draw: seeds[k] for k, it in sources.items() for draw in it.owned},
            given={it.draw: parts[k] for k, it in sources.items() if it.draw is not None},
            only=origin.feeds if large else None,
        )
        draws.patterns = {draw: wanted.get(k, "") for k, it in sources.items() for draw in it.owned}
        with_sentinels = wanted.get(number) == patterns.SENTINELS and not large
        sentinels = patterns.find_sentinels(instance, number) if with_sentinels else []
        return patterns.with_sentinels(tensors_of(instance.arguments(draws))[number], sentinels)

    def arguments(
        self, sizes: Sequence[int], tensors: Sequence[Tensor], scalars: Sequence[float]
    ) -> list[Any]:
        rest_of_tensors, rest_of_scalars = iter(tensors), iter(scalars)
        arguments = self.space.nominal.arguments
        if not all(map(_is_varied, arguments)):
            arguments = self._form(tuple(sizes)).arguments
        return [
            next(rest_of_tensors).to(it.dtype)
            if isinstance(it, Tensor)
            else next(rest_of_scalars)
            if is_scalar(it)
            else it
            for it in arguments
        ]

    def estimate(
        self,
        sizes: Sequence[int],
        arguments: Sequence[Any],
        parameters: Mapping[str, Tensor],
        *,
        ordinary: bool,
        thorough: bool,
        backward: bool = False,
        allowed: Collection[str] = (),
        calls: int = 1,
    ) -> monte_carlo.Estimate:
        """Of the last of so many calls of one model, whose arguments follow one another."""
        runs = self._runs(sizes, parameters, allowed, backward=backward, calls=calls)
        estimate = self.backward.estimate if backward else estimate_call
        return estimate(runs, arguments, ordinary=ordinary, thorough=thorough)

    def bias(
        self,
        sizes: Sequence[int],
        arguments: Sequence[Any],
        parameters: Mapping[str, Tensor],
        output: int,
        result: Tensor,
        allowed: Collection[str] = (),
        calls: int = 1,
    ) -> Bias | None:
        runs = self._runs(sizes, parameters, allowed, backward=False, calls=calls)
        return find_bias(runs, arguments, output, result)

    def upstream(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        """The last of these tensors, as the upstream gradients of a backward pass."""
        types = [getattr(torch, self.description["outputs"][k]) for k in self.backward.results]
        return [it.to(dtype) for it, dtype in zip(tensors[-len(types) :], types, strict=True)]

    def _runs(
        self,
        sizes: Sequence[int],
        parameters: Mapping[str, Tensor],
        allowed: Collection[str],
        *,
        backward: bool,
        calls: int = 1,
    ) -> Runs:
        instance = self.instance(tuple(sizes))
        if backward:
            return NudgedRuns(instance, parameters, self.backward, stateful=self.stateful, allowed=allowed)
        calling = functools.partial(self.effects.run_last, calls)
        return Runs(
            instance, parameters, stateful=self.stateful or calls > 1, calling=calling, allowed=allowed
        )

    def initial_state(self, sizes: Sequence[int]) -> dict[str, Tensor]:
        return state_of(self.instance(tuple(sizes)).model())

    def _trace_origins(self) -> list[Origin]:
        return trace_origins(self._base.arguments)

    def _patterns(self, number: int) -> list[str]:
        sentinels = patterns.find_sentinels(self._base, number)
        # They come after the draws, where other inputs would not follow them.
        alone = sum(number in it.sources for it in self.origins) == 1
        return [*[patterns.SENTINELS] * bool(sentinels and alone), *patterns.PATTERNS]

    def _argument_names(self) -> list[str]:
        model = self._base.model()
        manner, nested = unpacked(self.space.nominal.arguments)
        given = parameter_names(getattr(model, "forward", model), len(nested))
        names = [
            it
            for name, node in zip(given, manner.nesting or range(len(given)), strict=True)
            for it in names_in(node, name)
        ]
        return names if manner == Manner() else ["", *names]

    def _has_nothing_to_judge(self) -> bool:
        return not self._form(tuple(self.space.base)).outputs and not self.effects.arguments

    def _describe(self) -> dict[str, Any]:
        form, model = self._form(tuple(self.space.base)), self._base.model()
        numbers = iter(range(len(self.origins)))
        if self._has_nothing_to_judge():
            raise ProblemError(
                f"{self.space.source.called} must return a tensor, or a tuple of tensors, or work in place"
            )

        def describe_argument(name: str, value: Any, at_base: Any) -> dict[str, Any]:
            if is_scalar(value):
                return {"name": name, "kind": "scalar", "nominal": repr(float(value))}
            if not isinstance(value, Tensor):
                _literal(value)
                return {"name": name, "kind": "literal"}
            origin = self.origins[number := next(numbers)]
            arranged = origin.owned and not origin.plain and not value.is_floating_point()
            return {
                "name": name,
                "kind": "tensor",
                "type": _type_name(value),
                "usual": origin.usual,
                "structured": not origin.plain,
                "varied": origin.varied,
                "patterns": self._patterns(number) if arranged else [],
                "sources": origin.sources,
                "exact": origin.exact,
                "has_view": any(map(_has_view, (value, at_base))),
                "unwritten": origin.unwritten,
            }

        return {
            "sizes": [{**it._asdict(), "constants": None, "name": it.name} for it in self.space.axes],
            "kept": self.space.kept,
            "settings": [{**it._asdict(), "place": None} for it in self.space.settings],
            "arguments": list(
                map(describe_argument, self._argument_names(), self.space.nominal.arguments, form.arguments)
            ),
            "constructor": len(list(map(_literal, form.constructor))),
            "parameters": [
                {"name": name, "type": _type_name(it), "usual": _fresh_range(it)}
                for name, it in parameters_of(model).items()
            ],
            "outputs": list(map(_type_name, form.outputs)),
            "growths": [it._asdict() for it in self.space.growths],
            "steps": self.space.steps._asdict(),
            "dropouts": self.space.source.dropouts,
            "stateful": self.stateful,
            "changed_arguments": self.effects.arguments,
            "changed_state": [
                {"name": path, "type": _type_name(state_of(model)[path])} for path in self.effects.state
            ],
            "orders": self.effects.orders,
            "partly_written": [False] * (len(form.outputs) + len(self.effects.shapes(form))),
        }


def _is_varied(argument: Any) -> bool:
    return isinstance(argument, Tensor) or is_scalar(argument)


def _has_view(tensor: Tensor) -> bool:
    """Whether it lies otherwise than row by row from the start of its storage."""
    span = 1
    for stride, length in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        if length > 1 and 0 < stride < span:
            raise ProblemError("warpcheck lacks a way to pass a view whose elements overlap", our_limit=True)
        span += stride * (length - 1)
    return not tensor.is_contiguous() or tensor.storage_offset() != 0


def parameter_names(function: Any, count: int) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    names = [it.name for it in parameters if it.kind in (it.POSITIONAL_ONLY, it.POSITIONAL_OR_KEYWORD)]
    return [names[k] if k < len(names) else f"argument{k}" for k in range(count)]


def _type_name(tensor: Tensor) -> str:
    name = str(tensor.dtype).removeprefix("torch.")
    if name not in _TYPES or tensor.layout != torch.strided:
        kind = name if name not in _TYPES else str(tensor.layout)
        raise ProblemError(f"warpcheck lacks tensors of the kind {kind}", our_limit=True)
    return name


def _fresh_range(initial: Tensor) -> tuple[float, float]:
    """As large as the initial values. Ones stay positive, as a variance must."""
    ends = torch.stack([end for it in in_doubles(initial) for end in it.nan_to_num(0, 0, 0).aminmax()])
    lowest, highest = (it.item() for it in ends.aminmax())
    if initial.numel() > 1 and lowest == highest != 0 or lowest > 0:
        return min(lowest / 2, highest * 1.5), max(lowest / 2, highest * 1.5)
    size = max(-lowest, highest) or 0.5
    return -size, size


def _literal(value: Any) -> str:
    """A Python expression from which the solution's worker makes the same value."""
    if isinstance(value, Manner):
        return repr(value)
    if isinstance(value, (tuple, list)):
        items = "".join(f"{_literal(it)}, " for it in value)
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(it)}" for key, it in value.items()) + "}"
    if isinstance(value, Tensor) and not value.is_meta and math.prod(value.shape) <= 1 << 16:
        return f"torch.tensor({value.tolist()}, dtype={value.dtype})"
    if isinstance(value, float):
        return repr(float(value))
    if value is None or type(value) in (bool, int, str, torch.dtype):
        return repr(value)
    raise ProblemError(
        f"warpcheck lacks a way to pass an argument of the type {type(value).__name__}", our_limit=True
    )
