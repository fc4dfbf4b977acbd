"""Foresees the shapes of a model's results where it cannot be run: it needs values, or loops over a size."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch

from ..model.instance import Form


def _measures(sizes: Sequence[int], form: Form) -> list[int]:
    return [0, *(it for shape in form.inputs for it in shape), *sizes, *map(math.prod, form.inputs)]


class Extrapolation:
    """It holds if, in small calls, each dimension of a result is one of their measures plus a constant."""

    def __init__(self, probes: Sequence[tuple[Sequence[int], Form]]) -> None:
        measures = [_measures(*it) for it in probes]
        self._outputs = probes[0][1].outputs

        def rule(output: int, dim: int) -> tuple[int, int] | None:
            for k in range(len(measures[0])):
                gaps = {
                    form.outputs[output].shape[dim] - it[k]
                    for (_, form), it in zip(probes, measures, strict=True)
                }
                if len(gaps) == 1:
                    return k, gaps.pop()
            return None

        ranks = [[it.dim() for it in form.outputs] for _, form in probes]
        alike = len(probes) > 2 and all(it == ranks[0] for it in ranks)
        self._rules = [
            [rule(k, dim) for dim in range(rank)] for k, rank in enumerate(ranks[0] if alike else [])
        ]
        self.holds = alike and all(map(all, self._rules))

    def completed(self, bare: Form, sizes: Sequence[int]) -> Form:
        """`bare` has no outputs yet."""
        measures = _measures(sizes, bare)
        outputs = [
            torch.empty(
                [measures[k] + gap for k, gap in filter(None, rules)], dtype=like.dtype, device="meta"
            )
            for like, rules in zip(self._outputs, self._rules, strict=True)
        ]
        return bare._replace(outputs=outputs)
