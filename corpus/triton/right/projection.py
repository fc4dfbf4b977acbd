"""Multiplies each row by a 16 x 16 matrix in float32, through tensor descriptors."""

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

rows = 4096


@triton.jit
def project(x_desc, weight_desc, out_desc, BLOCK: tl.constexpr):
    first = tl.program_id(0) * BLOCK
    product = tl.dot(x_desc.load([first, 0]), weight_desc.load([0, 0]), input_precision="ieee")
    out_desc.store([first, 0], product)


class ModelNew(torch.nn.Module):
    def forward(self, x, weight):
        assert len(x) > 0 and weight.shape == (16, 16)
        x, weight = (it.clone(memory_format=torch.contiguous_format) for it in (x, weight))
        out = torch.empty_like(x)
        x_desc, out_desc = (TensorDescriptor.from_tensor(it, [32, 16]) for it in (x, out))
        weight_desc = TensorDescriptor.from_tensor(weight, [16, 16])
        project[(triton.cdiv(len(x), 32),)](x_desc, weight_desc, out_desc, BLOCK=32)
        return out


class Model(torch.nn.Module):
    def forward(self, x, weight):
        return x @ weight


def get_inputs():
    return [torch.randn(rows, 16), torch.randn(16, 16)]


def get_init_inputs():
    return []
