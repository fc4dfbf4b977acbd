"""A layer norm that walks each row three times."""

import torch
import triton
import triton.language as tl

rows = 256
cols = 1024


@triton.jit
def layer_norm(x_ptr, gain_ptr, out_ptr, cols, eps, BLOCK: tl.constexpr):
    x_ptr += tl.program_id(0).to(tl.int64) * cols
    out_ptr += tl.program_id(0).to(tl.int64) * cols
    sums = tl.zeros((BLOCK,), tl.float32)
    for first in range(0, cols, BLOCK):
        offsets = first + tl.arange(0, BLOCK)
        sums += tl.load(x_ptr + offsets, mask=offsets < cols, other=0.0)
    mean = tl.sum(sums, axis=0) / cols
    squares = tl.zeros((BLOCK,), tl.float32)
    for first in range(0, cols, BLOCK):
        offsets = first + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + offsets, mask=offsets < cols, other=0.0)
        centred = tl.where(offsets < cols, x - mean, 0.0)
        squares += centred * centred
    scale = 1 / tl.sqrt(tl.sum(squares, axis=0) / cols + eps)
    for first in range(0, cols, BLOCK):
        offsets = first + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + offsets, mask=offsets < cols)
        gain = tl.load(gain_ptr + offsets, mask=offsets < cols)
        tl.store(out_ptr + offsets, (x - mean) * scale * gain, mask=offsets < cols)


class ModelNew(torch.nn.Module):
    def forward(self, x, gain):
        x = x.contiguous()
        out = torch.empty_like(x)
        layer_norm[(len(x),)](x, gain.contiguous(), out, x.shape[1], 1e-5, BLOCK=256)
        return out


class Model(torch.nn.Module):
    def forward(self, x, gain):
        return torch.nn.functional.layer_norm(x, gain.shape, gain)


def get_inputs():
    return [torch.randn(rows, cols), torch.randn(cols)]


def get_init_inputs():
    return []
