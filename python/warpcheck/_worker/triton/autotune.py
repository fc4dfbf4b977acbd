"""Makes Triton's autotuner pick the configuration that the case names, and time nothing.

The rest of it runs as on a card: the pruning, the hooks, and a trial launch before the one that counts. So a
kernel that adds to its output needs `reset_to_zero` here too. A script has no case, so there every
configuration gets a trial.
"""

from __future__ import annotations

import dataclasses
import functools
import threading
from collections.abc import Callable
from typing import Any

from torch import Tensor
from triton.runtime.autotuner import Autotuner

from ..harness import call
from ..harness.errors import in_pytorch
from ..tensors import buffers
from . import ahead, compiler, record

_run, _bench, _prune = Autotuner.run, Autotuner._bench, Autotuner.prune_configs
_DEFAULTS = {"num_ctas": 1}


@dataclasses.dataclass
class Tuning:
    """One call of an autotuned kernel."""

    tuner: Any
    on_trial: Any = None  # A configuration.
    has_winner: bool = False
    after_trial: dict[str, int] | None = None  # For the launcher: a digest of each argument.
    candidates: list[Any] = dataclasses.field(default_factory=list)  # In the order of their trials.

    def configuration(self) -> str:
        config = self.on_trial or self.tuner.best_config
        values = [f"{name}={it}" for name, it in config.all_kwargs().items() if _DEFAULTS.get(name) != it]
        return f"the configuration {', '.join(values)} of {self.tuner.base_fn.__name__}"


class _Current(threading.local):
    tuning: Tuning | None = None


current = _Current()


def _tuned_run(tuner: Any, *args: Any, **kwargs: Any) -> Any:
    if len(tuner.configs) == 1:
        return in_pytorch(_run, (tuner, *args), kwargs)
    # A case is the first call of its process, and only its second call finds the tuning done.
    if call.current is not vars(tuner).get("warpcheck_call"):
        tuner.warpcheck_call = call.current
        if call.current is not None and not call.current.again:
            tuner.cache.clear()
    with record.amended() as it:
        it.configurations = max(it.configurations, len(tuner.configs))
    outer, current.tuning = current.tuning, Tuning(tuner)
    try:
        kernel = in_pytorch(_run, (tuner, *args), kwargs)
        with record.amended() as it:
            it.picked[current.tuning.configuration()] = None
        return kernel
    finally:
        current.tuning = outer


def _in_turn(tuner: Any, kwargs: Any) -> list[Any]:
    """The case's comes first. If it is pruned, or does not fit the card, the next one wins."""
    kept = list(in_pytorch(_prune, (tuner, kwargs), {}))
    wanted = call.current.configuration if call.current else 0
    places = {id(config): place for place, config in enumerate(tuner.configs)}
    # A function that prunes may make configurations of its own.
    if not all(id(config) in places for config in kept):
        places = {id(config): place for place, config in enumerate(kept)}
    with record.amended() as it:
        it.configurations = max(it.configurations, len(places))
    kept.sort(key=lambda config: (places[id(config)] - wanted) % len(places))
    if current.tuning is not None:
        current.tuning.candidates = kept
    return kept


def _trial(tuner: Any, *args: Any, config: Any, **meta: Any) -> Any:
    tuning = current.tuning
    if tuning is None or (tuning.has_winner and call.current is not None):
        return [float("inf")] * 3
    tuning.on_trial = config
    try:
        times = in_pytorch(_bench, (tuner, *args), {"config": config, **meta})
    finally:
        tuning.on_trial = None
    tuning.has_winner |= times[0] != float("inf")
    if config in tuning.candidates and compiler.has_missed_the_cache():
        _compile_ahead(tuning, args, meta, config)
    return times


def _compile_ahead(tuning: Tuning, args: Any, meta: Any, config: Any) -> None:
    tuner, candidates = tuning.tuner, tuning.candidates
    numbers = {text: number for number, text in enumerate(sorted(map(str, candidates)))}
    # This process comes to the next at once. A hook may change the arguments, and must run only there.
    jobs = {
        numbers[str(it)]: functools.partial(
            tuner.fn.run, *args, **{**meta, **it.all_kwargs(), "warmup": True}
        )
        for it in candidates[candidates.index(config) + 2 :]
        if not it.pre_hook
    }
    with buffers.plain():
        described = [
            (it.shape, it.stride(), it.dtype) if isinstance(it, Tensor) else it
            for it in (*args, *meta.values())
            if isinstance(it, Tensor | int | float | str | None)
        ]
    ahead.compile_rest(f"{tuner.base_fn.__qualname__}{described}", numbers[str(config)], jobs)


def run_once(function: Callable[[], Any], *_args: Any, quantiles: Any = None, **_kwargs: Any) -> Any:
    """Stands in for triton.testing.do_bench."""
    in_pytorch(function, (), {})
    return [1.0] * len(quantiles) if quantiles and len(quantiles) > 1 else 1.0


def skips_launch() -> bool:
    """A sample would only pay twice for a trial, and learn nothing of its own."""
    on_trial = current.tuning is not None and current.tuning.on_trial is not None
    return on_trial and call.current is not None and call.current.sampled


def install() -> None:
    Autotuner.run, Autotuner._bench, Autotuner.prune_configs = _tuned_run, _trial, _in_turn
    Autotuner.do_bench = staticmethod(run_once)
    Autotuner.check_disk_cache = lambda _tuner, _key, _configs, tune: tune()
