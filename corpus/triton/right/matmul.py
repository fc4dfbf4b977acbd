"""An autotuned product in float16, on tensor cores."""

import torch
import triton
import triton.language as tl

m = 256
n = 256
k = 256


@triton.autotune(
    [
        triton.Config({"TILE": 64, "DEPTH": 32}, num_stages=3),
        triton.Config({"TILE": 32, "DEPTH": 32}, num_warps=2, num_stages=2),
        triton.Config({"TILE": 64, "DEPTH": 16}, num_stages=1),
    ],
    key=["m", "n", "k"],
)
@triton.jit
def matmul(a_ptr, b_ptr, out_ptr, m, n, k, TILE: tl.constexpr, DEPTH: tl.constexpr):
    tiles = tl.cdiv(tl.cast(n, tl.int64), TILE)
    rows = tl.program_id(0) // tiles * TILE + tl.arange(0, TILE)[:, None]
    cols = tl.program_id(0) % tiles * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for first in range(0, tl.cast(k, tl.int64), DEPTH):
        inner = first + tl.arange(0, DEPTH)
        a = tl.load(a_ptr + rows * k + inner[None, :], mask=(rows < m) & (inner[None, :] < k), other=0.0)
        b = tl.load(b_ptr + inner[:, None] * n + cols, mask=(inner[:, None] < k) & (cols < n), other=0.0)
        total = tl.dot(a, b, total)
    tl.store(out_ptr + rows * n + cols, total.to(tl.float16), mask=(rows < m) & (cols < n))


class ModelNew(torch.nn.Module):
    def forward(self, a, b):
        (m, k), n = a.shape, b.shape[1]
        out = a.new_empty(m, n)

        def grid(meta):
            return (triton.cdiv(m, meta["TILE"]) * triton.cdiv(n, meta["TILE"]),)

        matmul[grid](a.contiguous(), b.contiguous(), out, m, n, k)
        return out


class Model(torch.nn.Module):
    def forward(self, a, b):
        return a @ b


def get_inputs():
    return [torch.randn(m, k).half(), torch.randn(k, n).half()]


def get_init_inputs():
    return []
