"""Doubles each row into a workspace, and reads it back in reverse."""

import torch
import triton
import triton.language as tl

rows = 1024


@triton.jit
def mirror(x_ptr, work_ptr, out_ptr, WIDTH: tl.constexpr):
    start = tl.program_id(0).to(tl.int64) * WIDTH
    offsets = tl.arange(0, WIDTH)
    tl.store(work_ptr + start + offsets, 2 * tl.load(x_ptr + start + offsets))
    tl.debug_barrier()
    mirrored = tl.load(work_ptr + start + WIDTH - 1 - offsets)
    tl.store(out_ptr + start + offsets, mirrored)


class ModelNew(torch.nn.Module):
    def forward(self, x):
        assert x.shape[1] == 256
        x = x.contiguous()
        work = torch.empty_like(x)
        out = torch.empty_like(x)
        mirror[(len(x),)](x, work, out, WIDTH=256)
        return out


class Model(torch.nn.Module):
    def forward(self, x):
        return 2 * x.flip(1)


def get_inputs():
    return [torch.randn(rows, 256)]


def get_init_inputs():
    return []
