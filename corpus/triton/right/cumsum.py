"""A running sum along each row, a block at a time."""

import torch
import triton
import triton.language as tl

rows = 256
cols = 1024


@triton.jit
def cumsum(x_ptr, out_ptr, cols, BLOCK: tl.constexpr):
    start = (tl.program_id(0) + tl.program_id(1)).to(tl.int64) * cols
    carry = 0.0
    for first in range(0, cols, BLOCK):
        offsets = first + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + start + offsets, mask=offsets < cols, other=0.0)
        tl.store(out_ptr + start + offsets, carry + tl.cumsum(x, axis=0), mask=offsets < cols)
        carry += tl.sum(x, axis=0)


class ModelNew(torch.nn.Module):
    def forward(self, x):
        x = x.contiguous()
        out = torch.empty_like(x)
        cumsum[(len(x), 1)](x, out, x.shape[1], BLOCK=256)
        return out


class Model(torch.nn.Module):
    def forward(self, x):
        return x.cumsum(1)


def get_inputs():
    return [torch.randn(rows, cols)]


def get_init_inputs():
    return []
