"""Copies the rows of a table that the indices name."""

import torch
import triton
import triton.language as tl

words = 50
count = 256
width = 512


@triton.jit
def gather(table_ptr, index_ptr, out_ptr, width, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    start = tl.load(index_ptr + row) * width
    for first in range(0, width, BLOCK):
        offsets = first + tl.arange(0, BLOCK)
        values = tl.load(table_ptr + start + offsets, mask=offsets < width)
        tl.store(out_ptr + row * width + offsets, values, mask=offsets < width)


class ModelNew(torch.nn.Module):
    def forward(self, table, index):
        out = table.new_empty(len(index), table.shape[1])
        gather[(len(index),)](table.contiguous(), index.contiguous(), out, table.shape[1], BLOCK=512)
        return out


class Model(torch.nn.Module):
    def forward(self, table, index):
        return table[index]


def get_inputs():
    return [torch.randn(words, width), torch.randint(0, words, (count,))]


def get_init_inputs():
    return []
