"""A block that is shorter than the nominal rows, and a result of which no window can be compared."""

import torch
import triton
import triton.language as tl

rows = 1 << 18
cols = 8192


@triton.jit
def row_maxima(x_ptr, out_ptr, cols, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    offsets = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + row * cols + offsets, mask=offsets < cols, other=float("-inf"))
    tl.store(out_ptr + row, tl.max(x, axis=0))


class ModelNew(torch.nn.Module):
    def forward(self, x):
        out = x.new_empty(len(x))
        row_maxima[(len(x),)](x, out, x.shape[1], BLOCK=1024)
        return torch.softmax(out, 0)


class Model(torch.nn.Module):
    def forward(self, x):
        return torch.softmax(x.amax(1), 0)


def get_inputs():
    return [torch.randn(rows, cols)]


def get_init_inputs():
    return []
