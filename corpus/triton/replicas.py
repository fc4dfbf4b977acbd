"""Right kernels in which several threads hold copies of one element, and the copies differ or come late."""

import torch
import triton
import triton.language as tl


@triton.jit
def sum_of_squares(x, total, BLOCK: tl.constexpr):
    # A lane fuses its own square with its neighbour's rounded one, and then all lanes store their sums.
    values = tl.load(x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))
    tl.store(total + tl.program_id(0), tl.sum(values * values))


@triton.jit
def log_softmax_in_place(x, BLOCK: tl.constexpr):
    # The other warps load what the first stores, and use it only for a branch inside the logarithm.
    values = tl.load(x + tl.arange(0, BLOCK))
    tl.store(x + tl.arange(0, BLOCK), values - tl.log(tl.sum(tl.exp(values))))


@triton.jit
def scale_in_place(x, old, rows, cols, BLOCK: tl.constexpr):
    # The test that only the first warp stores is compiled once for each side of the branch.
    offsets = tl.arange(0, BLOCK)
    total = tl.zeros((BLOCK,), tl.float32)
    if tl.program_id(0) < rows:
        total = tl.load(x + offsets, mask=offsets < cols, other=0.0)
        tl.store(x + offsets, 2 * total, mask=offsets < cols)
    tl.store(old + offsets, total, mask=offsets < cols)


torch.manual_seed(0)
x = torch.randn(16, 128, device="cuda")
total = torch.empty(16, device="cuda")
sum_of_squares[(16,)](x, total, 128)
torch.testing.assert_close(total, x.square().sum(1))
expected = x[0, :8].log_softmax(0)
log_softmax_in_place[(1,)](x, 8)
torch.testing.assert_close(x[0, :8], expected)
scale_in_place[(1,)](x[1], total, 2, 7, 8)
torch.testing.assert_close(x[1, :7], 2 * total[:7])
