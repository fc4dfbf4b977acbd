"""What a few calls of one small model show: its effects, its dropouts, and whether it repeats itself."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from warpcheck._common.manner import keeping_all

from .effects import Effects, find_effects
from .inputs import Draws, same_values, seed_everything, tensors_of
from .instance import Instance, call
from .source import ProblemError

_OTHER_SEEDS = (1, 2, 3)
_WIDE = (torch.int64, torch.uint64)


class FirstCalls(NamedTuple):
    effects: Effects
    dropouts: int
    stateful: bool  # A call's result depends on the calls before it.


def make_first_calls(instance: Instance, called: str, *, with_dropout: bool) -> FirstCalls:
    """A large model takes long to build, so most calls share one. Raises ProblemError."""

    def repeats(model: Any, seed: int) -> bool:
        arguments = instance.arguments()
        seed_everything(seed)
        return all(map(same_values, first, (*call(model, arguments), *tensors_of(arguments))))

    with keeping_all(wanted=with_dropout) as dropouts:
        model, arguments = instance.model(), instance.arguments()
        seed_everything(0)
        dropouts.clear()
        effects, results = find_effects(model, arguments)
        count, first = len(dropouts), [it.clone() for it in (*results, *tensors_of(arguments))]
        stateful = not all(repeats(model, seed) for seed in _OTHER_SEEDS)
        # New models tell state from chance. One is enough to show chance in the constructor.
        if not all(repeats(instance.model(), seed) for seed in _OTHER_SEEDS[: None if stateful else 1]):
            raise ProblemError(f"{called}'s result is random, so no kernel can be held to it", our_limit=True)
        if any(it.dtype in _WIDE for it in first):
            _require_exact_integers(first)
            for arguments in (instance.arguments(Draws(seed)) for seed in _OTHER_SEEDS[:2]):
                _require_exact_integers((*call(model, arguments), *tensors_of(arguments)))
    return FirstCalls(effects, count, stateful)


def _require_exact_integers(tensors: Sequence[Tensor]) -> None:
    """Values travel as doubles. A type's own ends are sentinels, which stay apart from all else."""
    for tensor in (it for it in tensors if it.dtype in _WIDE):
        sizes = tensor.double().abs()
        if ((sizes > 2**53) & (sizes != float(torch.iinfo(tensor.dtype).max))).any():
            raise ProblemError("warpcheck lacks integers past 2^53", our_limit=True)
