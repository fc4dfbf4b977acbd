"""An operator of TORCH_LIBRARY, which reads strided inputs through accessors."""

import torch
from torch.utils.cpp_extension import load_inline

SOURCE = r"""
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

using Matrix = torch::PackedTensorAccessor64<float, 2, torch::RestrictPtrTraits>;

__global__ void multiply_kernel(const Matrix a, const Matrix b, Matrix c) {
  const int64_t i = blockIdx.y * 16 + threadIdx.y;
  const int64_t j = blockIdx.x * 16 + threadIdx.x;
  if (j < i || j >= c.size(1)) return;
  float sum = 0;
  for (int64_t k = i; k <= j; ++k) sum += a[i][k] * b[k][j];
  c[i][j] = sum;
}

static Matrix matrix(const torch::Tensor& t) {
  return t.packed_accessor64<float, 2, torch::RestrictPtrTraits>();
}

static void multiply(const torch::Tensor& a, const torch::Tensor& b, torch::Tensor& c, int64_t tile) {
  const unsigned tiles = (a.size(0) + tile - 1) / tile;
  if (tiles == 0) return;
  multiply_kernel<<<dim3(tiles, tiles), dim3(tile, tile), 0, c10::cuda::getCurrentCUDAStream()>>>(
      matrix(a), matrix(b), matrix(c));
}

TORCH_LIBRARY(triangles, m) { m.def("multiply(Tensor a, Tensor b, Tensor(a!) c, int tile=16) -> ()"); }
TORCH_LIBRARY_IMPL(triangles, CUDA, m) { m.impl("multiply", &multiply); }
"""

load_inline("triangles", "", SOURCE, is_python_module=False)


class ModelNew(torch.nn.Module):
    def forward(self, a, b):
        c = torch.zeros(a.shape, device="cuda")
        torch.ops.triangles.multiply(a, b, c)
        return c
