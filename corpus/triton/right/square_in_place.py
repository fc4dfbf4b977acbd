"""Squares a copy in place. With a block of 32, four warps load each element and one stores it."""

import torch
import triton
import triton.language as tl

n = 65536


@triton.autotune(
    [triton.Config({"BLOCK": 32}), triton.Config({"BLOCK": 512})],
    key=["n"],
    restore_value=["x_ptr"],
)
@triton.jit
def square(x_ptr, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets, mask=offsets < n)
    tl.store(x_ptr + offsets, x * x, mask=offsets < n)


class ModelNew(torch.nn.Module):
    def forward(self, x):
        out = x.clone(memory_format=torch.contiguous_format)
        square[lambda meta: (triton.cdiv(len(x), meta["BLOCK"]),)](out, len(x))
        return out


class Model(torch.nn.Module):
    def forward(self, x):
        return x * x


def get_inputs():
    return [torch.randn(n)]


def get_init_inputs():
    return []
