"""Makes the code that Inductor writes launch through Triton's driver, be it fresh or pasted into a file."""

from __future__ import annotations

import os
from typing import Any

import triton
from torch._inductor import config
from torch._inductor.runtime.triton_heuristics import CachingAutotuner

from ..harness import call, session
from ..harness.errors import in_pytorch
from . import record

_launch = CachingAutotuner.run


def _launch_one(tuner: Any, *args: Any, **kwargs: Any) -> Any:
    """Inductor's own autotuner gets the case's configuration too."""
    if not tuner.launchers:
        in_pytorch(tuner.precompile, (), {})
    launchers = vars(tuner).setdefault("warpcheck_launchers", tuner.launchers)
    with record.amended() as it:
        it.configurations = max(it.configurations, len(launchers))
    tuner.launchers = [launchers[(call.current.configuration if call.current else 0) % len(launchers)]]
    return in_pytorch(_launch, (tuner, *args), kwargs)


def install() -> None:
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.path.join(session.SCRATCH, "inductor")
    os.environ["TRITON_CACHE_DIR"] = triton.knobs.cache.dir
    # These would start processes, time kernels, or launch them past Triton's driver.
    config.compile_threads = 1
    for option in ("dynamic_scale_rblock", "use_static_cuda_launcher", "autotune_local_cache"):
        if hasattr(config, option):  # Versions differ.
            setattr(config, option, False)
    CachingAutotuner.run = _launch_one
