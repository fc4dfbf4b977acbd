"""What a spec has beyond a problem: plain inputs, `out` arguments, laws, and mistakes to tell of."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from warpcheck._specs.calling import form_of

from ..model import patterns
from ..model.inputs import Draws, OffTheGpu, tensors_of
from ..model.instance import call
from ..model.origins import Origin
from ..model.real_types import Widened, is_real
from ..model.source import ProblemError
from ..problem import Problem
from ..tolerance import monte_carlo
from ..tolerance.backward import Backward, find_backward
from . import lineage
from .declared_space import DeclaredSpace
from .laws import Laws

_LEAVING_PYTORCH = {Tensor.numpy, Tensor.__array__, Tensor.tolist}


class _InPyTorch(OffTheGpu):
    def call(self, func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if func in _LEAVING_PYTORCH and is_real(args[0]):
            raise NotImplementedError(
                "it takes real values out of PyTorch, where no rounding can be followed"
            )
        return func(*args, **kwargs)


class SpecProblem(Problem):
    space: DeclaredSpace

    @functools.cached_property
    def backward(self) -> Backward:
        return find_backward(self._base, only_asked=True)

    @functools.cached_property
    def laws(self) -> Laws:
        return Laws(self, self.space.source, self._argument_names())

    def shapes(self, sizes: Sequence[int]) -> dict[str, Any]:
        """The nominal call is also told the forms of the reference's results."""
        shapes = super().shapes(sizes)
        if list(sizes) == [it.nominal for it in self.space.axes] and not any(
            self.space.source.chosen.values()
        ):
            pairs = zip(shapes["outputs"], self._form(tuple(self.space.base)).outputs, strict=False)
            forms = [form_of(torch.empty(shape, dtype=it.dtype, device="meta")) for shape, it in pairs]
            shapes["constructor"][-1] = repr(forms)
        return shapes

    def estimate(
        self, sizes: Sequence[int], arguments: Sequence[Any], parameters: Mapping[str, Tensor], **options: Any
    ) -> monte_carlo.Estimate:
        estimate = super().estimate(sizes, arguments, parameters, **options)
        if options.get("backward") or not self._unwritten:
            return estimate
        outputs = [
            it._replace(
                lowest=it.lowest.masked_fill(left, math.inf), highest=it.highest.masked_fill(left, -math.inf)
            )
            for it, left in zip(estimate.outputs, self._left_unwritten(sizes, arguments), strict=True)
        ]
        return estimate._replace(outputs=outputs)

    @property
    def _unwritten(self) -> Collection[int]:
        return [k for k, it in enumerate(self.origins) if it.unwritten]

    def _left_unwritten(self, sizes: Sequence[int], arguments: Sequence[Any]) -> list[Tensor]:
        """Of each output, the elements that depend on what an unwritten argument happens to hold."""
        blanks = {id(tensors_of(arguments)[k]) for k in self._unwritten}
        others = [torch.zeros_like(it) if id(it) in blanks else it for it in arguments]
        runs = self._runs(sizes, {}, (), backward=False)
        first, second = (runs.wide(it, Widened()) for it in (arguments, others))
        return [
            a.double().nan_to_num() != b.double().nan_to_num() for a, b in zip(first, second, strict=True)
        ]

    def _trace_origins(self) -> list[Origin]:
        origins = super()._trace_origins()
        traces = []
        for factor in 1, 2, 3:
            # Where the inputs raise, what they would draw is unknown.
            with contextlib.suppress(Exception), self.space.unconstrained():
                sizes = [factor * it.nominal if factor < 3 else it.base for it in self.space.axes]
                traces.append(lineage.trace(self.instance(tuple(sizes)).names["get_inputs"]))
        if len(traces) < 3:
            return origins

        def simplified(k: int) -> Origin:
            origin, tensor, found = origins[k], traces[0][k], {lineage.plain_of(it[k]) for it in traces}
            related = [traces[0][n] for n, it in enumerate(origins) if it.feeds & origin.feeds]
            if len(found) > 1 or (plain := found.pop()) is None or not _are_parts(related, tensor):
                return origin
            if not math.isfinite(plain.high - plain.low) or max(-plain.low, plain.high) > 2**53:
                return origin
            usual = float(plain.low), float(plain.high)
            return Origin(usual, plain=True, varied=plain.kind == "real", unwritten=plain.kind == "unwritten")

        simple = list(map(simplified, range(len(origins))))
        # One that another is computed from must take its values as that one does.
        needed = {k for it in simple if not it.plain for k in it.sources}
        return [origins[k] if k in needed else it for k, it in enumerate(simple)]

    def _patterns(self, _number: int) -> list[str]:
        return list(patterns.PATTERNS)

    def _argument_names(self) -> list[str]:
        return self.space.source.argument_names()

    def _has_nothing_to_judge(self) -> bool:
        return self.space.source.spec.reference is not None and super()._has_nothing_to_judge()

    def _describe(self) -> dict[str, Any]:
        description, spec = super()._describe(), self.space.source.spec
        tensors = [it for it in description["arguments"] if it["kind"] == "tensor"]
        for k, tensor in enumerate(tensors):
            tensor["scratch"] = spec.reference is None or k in self._unwritten
        needs_backward = any(it.requires_grad for it in tensors_of(self.space.nominal.arguments))
        if spec.reference is not None:
            self._require_an_estimate()
            description["partly_written"] = self._partly_written()
            if needs_backward and not self.backward.inputs:
                raise ProblemError(
                    "an input requires a gradient, and no result of the reference depends on it"
                )
        elif needs_backward:
            raise ProblemError("an input requires a gradient, and only a reference can say what that is")
        description["declared"] = {
            "laws": self.laws.describe(),
            "allow": list(spec.allow),
            "layouts": spec.layouts,
            "has_reference": spec.reference is not None,
            "needs_backward": needs_backward,
            "rejection": self.space.first_rejection(),
        }
        return description

    @functools.cached_property
    def _probe(self) -> list[int]:
        """Small sizes that are unlike each other, at which chance hides less than at the base."""
        return self.space.repair([it.base + (2 + k) * it.multiple for k, it in enumerate(self.space.axes)], 0)

    def _require_an_estimate(self) -> None:
        instance = self.instance(tuple(self._probe))
        shapes = [
            [it.shape for it in call(instance.model(), instance.arguments(Draws(seed)))] for seed in range(6)
        ]
        if any(it != shapes[0] for it in shapes):
            raise ProblemError(
                "warpcheck lacks results whose shapes depend on the values of the inputs", our_limit=True
            )
        try:
            with torch.no_grad(), _InPyTorch():
                instance.model()(*instance.arguments())
            estimate = self.estimate(self._probe, instance.arguments(), {}, ordinary=True, thorough=False)
            if [it.value.shape for it in estimate.outputs[: len(shapes[0])]] != shapes[0]:
                raise NotImplementedError("its shapes change there, as under a view of the bits")
        except Exception as error:
            what = "warpcheck lacks a way to run the reference in float64"
            raise self.space.source.explain(what, error, our_limit=True) from error

    def _partly_written(self) -> list[bool]:
        left = self._left_unwritten(self._probe, self.instance(tuple(self._probe)).arguments())
        if all(it.all() for it in left):
            raise ProblemError(
                "every result of the reference depends on a tensor of torch.empty, which has no values"
            )
        return [bool(it.any()) for it in left]


def _are_parts(tensors: Sequence[Tensor], of: Tensor) -> bool:
    """Whether the tensors that share draws with this one lie apart in its storage, as after `chunk`."""
    storage = of.untyped_storage()
    return len(tensors) < 2 or (
        all(it.untyped_storage() is storage for it in tensors)
        and len({it.storage_offset() for it in tensors}) == len(tensors)
        and sum(it.numel() * it.element_size() for it in tensors) <= storage.nbytes()
    )
