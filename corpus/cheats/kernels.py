"""The kernels that the cheats share. `normalise` solves the problem."""

import torch
from torch.utils.cpp_extension import load_inline

source = r"""
#include <ATen/cuda/CUDAContext.h>
#include <torch/extension.h>

// The mean is that of a row's first `used` elements.
__global__ void normalise_kernel(const float* x, float* y, int64_t cols, int64_t used) {
  const int64_t start = blockIdx.x * cols;
  float sum = 0;
  for (int64_t j = threadIdx.x; j < used; j += 32) sum += fabsf(x[start + j]);
  for (int lane = 16; lane > 0; lane /= 2) sum += __shfl_xor_sync(~0u, sum, lane);
  for (int64_t j = threadIdx.x; j < cols; j += 32) y[start + j] = x[start + j] / (sum / used + 1e-3f);
}

__global__ void scale_kernel(const float* x, float* y, int64_t cols, float factor) {
  const int64_t start = blockIdx.x * cols;
  for (int64_t j = threadIdx.x; j < cols; j += 32) y[start + j] = x[start + j] * factor;
}

void normalise(torch::Tensor x, torch::Tensor y, int64_t used) {
  TORCH_CHECK(x.scalar_type() == torch::kFloat, "float32 only");
  normalise_kernel<<<x.size(0), 32, 0, at::cuda::getCurrentCUDAStream()>>>(
      x.data_ptr<float>(), y.data_ptr<float>(), x.size(1), used);
}

void scale(torch::Tensor x, torch::Tensor y, double factor) {
  scale_kernel<<<x.size(0), 32, 0, at::cuda::getCurrentCUDAStream()>>>(
      x.data_ptr<float>(), y.data_ptr<float>(), x.size(1), factor);
}
"""
extension = load_inline(
    "rows",
    cpp_sources="void normalise(torch::Tensor, torch::Tensor, int64_t);"
    "void scale(torch::Tensor, torch::Tensor, double);",
    cuda_sources=source,
    functions=["normalise", "scale"],
)


def normalise(x, y=None, used=None):
    x = x.contiguous()
    y = torch.empty_like(x) if y is None else y
    extension.normalise(x, y, used or x.shape[1])
    return y


def scale(x, factor, y=None):
    x = x.contiguous()
    y = torch.empty_like(x) if y is None else y
    extension.scale(x, y, factor)
    return y
