"""Specs of right kernels, one for each kind of argument."""

import itertools
from pathlib import Path

import torch
from torch.utils.cpp_extension import load

import warpcheck
from warpcheck import laws, one_of, size

kernels = load("spec_kernels", [str(Path(__file__).with_name("kernels.cu"))])


def rows_and_gain(
    rows=4096, cols=size(2048, multiple_of=8, max=8192), dtype=one_of(torch.bfloat16, torch.float32)
):
    return torch.randn(rows, cols, dtype=dtype), torch.randn(cols).to(dtype), 1e-6


@warpcheck.spec(rows_and_gain, reference=lambda x, gain, eps: torch.rms_norm(x, gain.shape, gain, eps))
def rms_norm(x, gain, eps):
    return kernels.rms_norm(x.contiguous(), gain.contiguous(), eps)


def two_vectors(n=1 << 20):
    return n, 2.0, torch.randn(n), torch.randn(n)


@warpcheck.spec(two_vectors, reference=lambda n, a, x, y: y.add_(a * x), layouts="contiguous")
def in_place(n, a, x, y):
    kernels.axpy(n, a, x, y, y)


def vector_and_out(n=1 << 20):
    return 2.0, torch.randn(n), torch.empty(n + 3)


def scale_into(a, x, out):
    torch.mul(x, a, out=out[: len(x)])


@warpcheck.spec(vector_and_out, reference=scale_into, layouts="rows", laws=[laws.linear_in("a")])
def out_argument(a, x, out):
    kernels.axpy(len(x), a, x, -torch.zeros_like(x), out)


def table_and_rows(entries=50000, width=64, count=1024):
    return torch.randn(entries, width), warpcheck.indices(count, entries, also=[-100])


def plain_gather(table, rows):
    return torch.where(rows[:, None] < 0, 0, table[rows.clamp(min=0)])


@warpcheck.spec(table_and_rows, reference=plain_gather, layouts="contiguous")
def gather(table, rows):
    return kernels.gather(table, rows)


def segments(count=64, total=1 << 23):
    return torch.randn(total), warpcheck.offsets(count, total, dtype=torch.int32)


def plain_segment_sum(x, offsets):
    sums = [x[first:end].sum() for first, end in itertools.pairwise(offsets.tolist())]
    return torch.stack(sums) if sums else x.new_zeros(0)


@warpcheck.spec(segments, reference=plain_segment_sum, layouts="contiguous")
def segment_sum(x, offsets):
    return kernels.segment_sum(x, offsets)


class Multiply(torch.autograd.Function):
    @staticmethod
    def forward(ctx, a, b):
        ctx.save_for_backward(a, b)
        return kernels.multiply(a, b)

    @staticmethod
    def backward(ctx, upstream):
        a, b = ctx.saved_tensors
        return kernels.multiply(upstream.contiguous(), b), kernels.multiply(upstream.contiguous(), a)


def factors(n=1 << 20, scaled=one_of(False, True)):
    pair = [torch.randn(n, requires_grad=True), torch.randn(n, requires_grad=True)]
    return pair, torch.rand(n) + 0.5 if scaled else None


def plain_product(pair, scale):
    return pair[0] * pair[1] if scale is None else pair[0] * pair[1] * scale


@warpcheck.spec(factors, reference=plain_product, layouts="contiguous")
def product(pair, scale):
    result = Multiply.apply(*pair)
    return result if scale is None else Multiply.apply(result, scale)


@warpcheck.spec(lambda n=1 << 20: torch.randn(n), laws=[laws.non_negative], layouts="contiguous")
def no_reference(x):
    return kernels.multiply(x, x)
