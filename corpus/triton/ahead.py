"""The second configuration waits until the third is in the cache, which must be empty at the start."""

import time
from pathlib import Path

import torch
import triton
import triton.language as tl


def await_the_third(_arguments):
    deadline = time.monotonic() + 300
    while len(list(Path(triton.knobs.cache.dir).glob("*/__grp__fill.json"))) < 2:
        assert time.monotonic() < deadline, "nothing was compiled ahead"
        time.sleep(0.05)


@triton.autotune(
    [
        triton.Config({"BLOCK": 8}),
        triton.Config({"BLOCK": 16}, pre_hook=await_the_third),
        triton.Config({"BLOCK": 32}),
    ],
    key=[],
)
@triton.jit
def fill(out_ptr, BLOCK: tl.constexpr):
    tl.store(out_ptr + tl.arange(0, BLOCK), 1)


fill[(1,)](torch.empty(32, device="cuda"))
