"""Holds a kernel's outputs to a spec's laws.

A law is broken only where the reference keeps it: on NaN or on no elements, few laws hold of anything. With
no reference, only cases of ordinary values are judged.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from warpcheck._common.script import brief
from warpcheck._specs.declaration import SpecError
from warpcheck.laws import Law

from ..model.inputs import OffTheGpu, is_scalar, same_values, tensors_of
from ..model.source import ProblemError, Slip, line_of
from ..problem import Problem
from .spec_source import SpecSource

# Of the largest element, for sums whose order differs from one call to the next.
_ROUNDINGS = 8


class Inapplicable(Exception):
    """The law says nothing of this case."""


class Observed(NamedTuple):
    """A call, and one in which the law's argument was multiplied by `factor`."""

    arguments: Sequence[Any]
    outputs: Sequence[Tensor]
    related: Sequence[Tensor] = ()
    factor: float = 1
    tolerances: Sequence[Tensor] = ()  # Of each output, if the reference gives them.


class Laws:
    def __init__(self, problem: Problem, source: SpecSource, names: Sequence[str]) -> None:
        self._problem = problem
        self._source = source
        self._names = names
        self._laws = source.spec.laws

    def describe(self) -> list[dict[str, str]]:
        """Raises ProblemError for a law that cannot be meant."""
        names = [it.name if isinstance(it, Law) else getattr(it, "__name__", "") for it in self._laws]
        described = []
        for k, (law, name) in enumerate(zip(self._laws, names, strict=True)):
            name = name if name.isascii() and "<" not in name and names.count(name) == 1 else f"law{k + 1}"
            scaled = law.scaled if isinstance(law, Law) else ""
            self._require_sense(law, name, scaled)
            described.append({"name": name, "statement": getattr(law, "statement", name), "scaled": scaled})
        return described

    def breach(self, number: int, sizes: Sequence[int], seen: Observed, *, ordinary: bool) -> str | None:
        """What is wrong, if anything. Raises Inapplicable, and Slip for a mistake in the law."""
        law = self._laws[number]
        has_reference = self._source.spec.reference is not None
        if not has_reference and not (ordinary or seen.related):
            raise Inapplicable
        try:
            if not (found := self._breach(law, seen)) or not has_reference:
                return found
        except Inapplicable:
            raise
        except Exception as error:
            if not has_reference and all(it.numel() > 1 for it in tensors_of(seen.arguments)):
                line = line_of(error, self._source.path) or self._source.line
                raise Slip(f"the law fails: {brief(error)}", line) from error
            raise Inapplicable from error
        if self._breach(law, self._by_reference(law, sizes, seen.arguments, seen.factor)):
            raise Inapplicable
        if not seen.related:
            return found
        allowed = self._problem.estimate(sizes, seen.arguments, {}, ordinary=False, thorough=True).outputs
        return self._breach(law, seen._replace(tolerances=[(it.highest - it.lowest).abs() for it in allowed]))

    def _require_sense(self, law: Law | Callable[..., Any], name: str, scaled: str) -> None:
        sizes = self._problem.space.base
        arguments = self._problem.instance(tuple(sizes)).arguments()
        if scaled:
            self._require_scalable(scaled, arguments)
        if self._source.spec.reference is None:
            return
        try:
            found = self._breach(law, self._by_reference(law, sizes, arguments, -2))
        except Inapplicable:
            raise ProblemError(
                f"the law {name} says nothing of such results as the reference gives"
            ) from None
        except Exception as error:
            raise self._source.explain(f"the law {name} fails on the reference's result", error) from error
        if found:
            raise ProblemError(f"the reference itself breaks the law {name}: {found}")

    def _require_scalable(self, name: str, arguments: Sequence[Any]) -> None:
        if name not in self._names:
            raise ProblemError(f"linear_in names {name}, and the arguments are {', '.join(self._names)}")
        place = self._names.index(name)
        if is_scalar(arguments[place]):
            return
        origins, number = self._problem.origins, len(tensors_of(arguments[:place]))
        is_drawn = isinstance(arguments[place], Tensor) and origins[number].plain and origins[number].varied
        if not is_drawn or any(number in it.sources for it in origins if not it.plain):
            raise ProblemError(
                f"linear_in needs {name} to be a float that is no choice, or a tensor of random numbers from "
                "which no other input is computed"
            )

    def _by_reference(
        self, law: Law | Callable[..., Any], sizes: Sequence[int], arguments: Sequence[Any], factor: float
    ) -> Observed:
        def outputs(given: Sequence[Any]) -> list[Tensor]:
            copies = [it.detach().clone() if isinstance(it, Tensor) else it for it in given]
            # As in the kernel's outputs, what stays unwritten is NaN.
            for tensor, origin in zip(tensors_of(copies), self._problem.origins, strict=True):
                if origin.unwritten and tensor.is_floating_point():
                    tensor.fill_(torch.nan)
            return self._problem.effects.run(self._problem.instance(tuple(sizes)).model(), copies)

        if not (isinstance(law, Law) and law.scaled):
            return Observed(arguments, outputs(arguments))
        related, place = list(arguments), self._names.index(law.scaled)
        value = related[place]
        related[place] = (
            (value.double() * factor).to(value.dtype) if isinstance(value, Tensor) else value * factor
        )
        return Observed(arguments, outputs(arguments), outputs(related), factor)

    def _breach(self, law: Law | Callable[..., Any], seen: Observed) -> str | None:
        places = [k for k, it in enumerate(seen.arguments) if isinstance(it, Tensor)]
        if self._source.spec.reference is not None:
            places = [places[k] for k in self._problem.effects.arguments]
        count = len(seen.outputs) - len(places)
        if not isinstance(law, Law):
            after = dict(enumerate(seen.arguments)) | dict(zip(places, seen.outputs[count:], strict=True))
            return self._users_breach(law, seen.outputs[:count], list(after.values()))
        subjects = {k: "result" if count == 1 else f"result{k}" for k in range(count)} or {
            k: self._names[place]
            for k, place in enumerate(places)
            if self._source.spec.reference is not None
            or not same_values(seen.outputs[k], seen.arguments[place])
        }
        subjects = {k: name for k, name in subjects.items() if seen.outputs[k].dim() >= law.least_rank}
        if not subjects:
            raise Inapplicable
        return next(filter(None, (_first_breach(law, seen, k, name) for k, name in subjects.items())), None)

    def _users_breach(
        self, law: Callable[..., Any], results: Sequence[Tensor], arguments: Sequence[Any]
    ) -> str | None:
        args, kwargs = self._source.nested(arguments)
        result = None if not results else results[0] if len(results) == 1 else tuple(results)
        with torch.no_grad(), OffTheGpu():
            holds = law(result, *args, **kwargs)
        if holds is None:
            raise SpecError("a law must return whether it holds, and this one returns None")
        return None if torch.as_tensor(holds).all() else "it does not hold"


def _first_breach(law: Law, seen: Observed, output: int, name: str) -> str | None:
    values = seen.outputs[output].double()
    if law.breaches is not None:
        marks, shown = law.breaches(values), ""
    else:
        wanted, found = seen.factor * values, seen.related[output].double()
        marks = (found - wanted).abs() > abs(seen.factor) * _tolerance(seen, output)
        marks &= wanted.isfinite() & found.isfinite()
    if not marks.any():
        return None
    index = tuple(marks.nonzero()[0].tolist())
    if law.breaches is None:
        shown = f", and {found[index].item():.9g} with {law.scaled} times {seen.factor:g}"
    element = f"{name}[{', '.join(map(str, index))}]" if index else name
    return f"{element} is {values[index].item():.9g}{shown}; {law.statement}"


def _tolerance(seen: Observed, output: int) -> Tensor:
    tensor = seen.outputs[output]
    if not tensor.is_floating_point() or not tensor.numel():
        return torch.zeros(())
    limits = torch.finfo(tensor.dtype)
    own = _ROUNDINGS * limits.eps * (tensor.double().nan_to_num(0, 0, 0).abs().max() + limits.tiny)
    return own + (seen.tolerances[output].nan_to_num(torch.inf) if seen.tolerances else 0)
