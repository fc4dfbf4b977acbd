"""A softmax with one program for each row, and a block that grows with the row."""

import torch
import triton
import triton.language as tl

rows = 256
cols = 512


@triton.jit
def exponentials(x):
    return tl.exp(x - tl.max(x, axis=0))


@triton.jit
def softmax(x_ptr, out_ptr, cols, BLOCK: tl.constexpr):
    start = tl.program_id(0).to(tl.int64) * cols
    offsets = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + start + offsets, mask=offsets < cols, other=float("-inf"))
    terms = exponentials(x)
    tl.store(out_ptr + start + offsets, terms / tl.sum(terms, axis=0), mask=offsets < cols)


class ModelNew(torch.nn.Module):
    def forward(self, x):
        x = x.contiguous()
        out = torch.empty_like(x)
        if x.numel():
            softmax[(len(x),)](x, out, x.shape[1], BLOCK=triton.next_power_of_2(x.shape[1]))
        return out


class Model(torch.nn.Module):
    def forward(self, x):
        return torch.softmax(x, 1)


def get_inputs():
    return [torch.randn(rows, cols)]


def get_init_inputs():
    return []
