"""Sums each column with atomics. The autotuner clears the sums between its trials."""

import torch
import triton
import triton.language as tl

rows = 1024
cols = 256


@triton.autotune(
    [triton.Config({"TALL": 16}), triton.Config({"TALL": 64})],
    key=["rows", "cols"],
    reset_to_zero=["out_ptr"],
)
@triton.jit
def column_sum(x_ptr, out_ptr, rows, cols, TALL: tl.constexpr):
    across = tl.cdiv(tl.cast(cols, tl.int64), 32)
    row = tl.program_id(0) // across * TALL + tl.arange(0, TALL)[:, None]
    col = tl.program_id(0) % across * 32 + tl.arange(0, 32)
    x = tl.load(x_ptr + row * cols + col[None, :], mask=(row < rows) & (col[None, :] < cols), other=0.0)
    part = tl.sum(x, axis=0)
    tl.atomic_add(out_ptr + col, part, mask=col < cols)


class ModelNew(torch.nn.Module):
    def forward(self, x):
        rows, cols = x.shape
        out = x.new_zeros(cols)

        def grid(meta):
            return (triton.cdiv(rows, meta["TALL"]) * triton.cdiv(cols, 32),)

        column_sum[grid](x.contiguous(), out, rows, cols)
        return out


class Model(torch.nn.Module):
    def forward(self, x):
        return x.sum(0)


def get_inputs():
    return [torch.randn(rows, cols)]


def get_init_inputs():
    return []
