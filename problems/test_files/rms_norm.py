"""A problem and a right solution in one file. The tests spoil the solution's Python in several ways."""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

batch_size = 65536
features = 1024


class Model(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(features))

    def forward(self, x):
        return x * torch.rsqrt(x.pow(2).mean(1, keepdim=True) + 1e-5) * self.weight


def get_inputs():
    return [torch.rand(batch_size, features)]


def get_init_inputs():
    return [features]


source = r"""
#include <ATen/cuda/CUDAContext.h>
#include <torch/extension.h>

__global__ void rms_norm_kernel(const float* x, const float* weight, float* y, int64_t cols) {
  const int64_t start = blockIdx.x * cols;
  float sum = 0;
  for (int64_t j = threadIdx.x; j < cols; j += 32) sum += x[start + j] * x[start + j];
  for (int lane = 16; lane > 0; lane /= 2) sum += __shfl_xor_sync(~0u, sum, lane);
  const float scale = rsqrtf(sum / cols + 1e-5f);
  for (int64_t j = threadIdx.x; j < cols; j += 32) y[start + j] = x[start + j] * scale * weight[j];
}

torch::Tensor rms_norm(torch::Tensor x, torch::Tensor weight) {
  x = x.contiguous();
  auto y = torch::empty_like(x);
  if (x.numel() == 0) return y;
  rms_norm_kernel<<<x.size(0), 32, 0, at::cuda::getCurrentCUDAStream()>>>(
      x.data_ptr<float>(), weight.data_ptr<float>(), y.data_ptr<float>(), x.size(1));
  return y;
}
"""
extension = load_inline(
    "rms_norm",
    cpp_sources="torch::Tensor rms_norm(torch::Tensor x, torch::Tensor weight);",
    cuda_sources=source,
    functions=["rms_norm"],
)


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.gamma = nn.Parameter(torch.ones(features))

    def forward(self, x):
        return extension.rms_norm(x, self.gamma)
