"""The third configuration waits until the fourth is in the cache, which must be empty at the start."""

import time
from pathlib import Path

import torch
import triton
import triton.language as tl

import warpcheck


def await_the_fourth(_arguments):
    from warpcheck._worker.harness.session import busy

    deadline = time.monotonic() + 300
    with busy():  # A check would take a long wait for a hang.
        while len(list(Path(triton.knobs.cache.dir).glob("*/__grp__double.json"))) < 3:
            assert time.monotonic() < deadline, "nothing was compiled ahead"
            time.sleep(0.05)


@triton.autotune(
    [
        triton.Config({"BLOCK": 8}),
        triton.Config({"BLOCK": 16}),
        triton.Config({"BLOCK": 32}, pre_hook=await_the_fourth),
        triton.Config({"BLOCK": 64}),
    ],
    key=[],
)
@triton.jit
def double(x_ptr, out_ptr, BLOCK: tl.constexpr):
    offsets = BLOCK * tl.program_id(0) + tl.arange(0, BLOCK)
    tl.store(out_ptr + offsets, 2 * tl.load(x_ptr + offsets))


@warpcheck.spec(lambda: torch.randn(64), reference=lambda x: 2 * x)
def doubled(x):
    out = torch.empty_like(x)
    double[lambda config: (64 // config["BLOCK"],)](x, out)
    return out


if __name__ == "__main__":
    doubled(torch.randn(64, device="cuda"))
