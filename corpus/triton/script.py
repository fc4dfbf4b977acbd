"""Kernels for `warpcheck run`. A comment at the end of a line names the finding that belongs there."""

import torch
import triton
import triton.language as tl


@triton.jit
def count(counter_ptr, out_ptr):
    """Every warp loads the counter, and one thread stores it. That is a race once the other warps use it."""
    before = tl.load(counter_ptr)  # race
    tl.store(counter_ptr, before + 1)
    tl.store(out_ptr + tl.arange(0, 128), before)


@triton.jit
def increment(counter_ptr):
    tl.store(counter_ptr, tl.load(counter_ptr) + 1)


@triton.jit
def sum_of_squares(x_ptr, out_ptr):
    x = tl.load(x_ptr + 64 * tl.program_id(0) + tl.arange(0, 64))
    tl.store(out_ptr + tl.program_id(0), tl.sum(x * x))


@triton.jit
def scatter(out_ptr):
    offsets = tl.arange(0, 32)
    tl.store(out_ptr + offsets % 8, offsets)  # race


@triton.jit
def add_under_lock(lock_ptr, total_ptr):
    offsets = tl.arange(0, 256)
    while tl.atomic_cas(lock_ptr, 0, 1) == 1:
        pass
    tl.store(total_ptr + offsets, tl.load(total_ptr + offsets) + 1)
    tl.debug_barrier()
    tl.atomic_xchg(lock_ptr, 0)


@triton.jit
def scale(pair, factor: tl.bfloat16, shift: tl.float64, absent, is_on):
    if absent is None and is_on:
        tl.store(pair[1], tl.load(pair[0]) * factor + shift)


@triton.jit
def fill(out_ptr, value, BLOCK: tl.constexpr):
    tl.store(out_ptr + tl.arange(0, BLOCK), value)  # out-of-bounds


@triton.autotune([triton.Config({"BLOCK": size}) for size in (32, 2, 64)], key=[])
@triton.jit
def tuned_fill(out_ptr, BLOCK: tl.constexpr):
    tl.static_assert(BLOCK > 2)
    fill(out_ptr, 1, BLOCK)


@triton.jit
def read_after_adding(totals_ptr, data_ptr):
    tl.store(data_ptr + tl.program_id(0), 1)
    tl.atomic_add(totals_ptr + tl.arange(0, 128), 1)
    tl.atomic_max(totals_ptr + tl.arange(0, 128), 1)
    if tl.program_id(0) == 1:
        tl.store(data_ptr + 2, tl.load(data_ptr))  # race


@triton.jit
def read_after_polling(flag_ptr, data_ptr):
    if tl.program_id(0) == 0:
        tl.store(data_ptr, 1)
        tl.atomic_xchg(flag_ptr, 1)
    else:
        while tl.atomic_add(flag_ptr, 0, sem="relaxed") == 0:
            pass
        tl.atomic_add(flag_ptr, 0)
        tl.debug_barrier()
        tl.store(data_ptr + 1, tl.load(data_ptr))


@triton.jit
def overlap(rows_ptr):
    offsets = 32 * tl.program_id(0) + tl.arange(0, 128)
    low = tl.load(rows_ptr + offsets)  # race
    high = tl.load(rows_ptr + offsets + 256)
    tl.store(rows_ptr + offsets, high + 1)
    tl.store(rows_ptr + offsets + 256, low + 1)


def zeros(length, dtype=torch.int32):
    return torch.zeros(length, dtype=dtype, device="cuda")


counter, total = zeros(1), zeros(256)
increment[(1,)](counter)
increment[(0,)](counter)
add_under_lock[(5,)](zeros(1), total)
sum_of_squares[(32,)](torch.arange(32 * 64, device="cuda").sin(), zeros(32, torch.float32))
scaled = zeros(1, torch.float64)
scale[(1,)]((counter, scaled), 1.5, 0.1, None, True)
assert (counter.item(), total.tolist(), scaled.item()) == (1, [5] * 256, 1.6)
assert torch.cuda.get_device_capability() == (9, 0)

count[(1,)](counter, zeros(128))
scatter[(1,)](zeros(8))
read_after_adding[(2,)](zeros(128), zeros(3))
read_after_polling[(2,)](zeros(1), zeros(2))
overlap[(2,)](zeros(512))
overlap[(2,)](rows_ptr=zeros(1024))
layers = torch.nn.ModuleDict({"head": torch.nn.Linear(1, 32)}).cuda()
tuned_fill[(1,)](layers.head.bias)
scale[(1,)]((counter, scaled), 2.0, 0.0, None, True)
print("The script goes on, and gets", scaled.item())
