"""A * s as a PyTorch solution. It is right for dense tensors, and ignores the strides of a view."""

import torch
from torch.utils.cpp_extension import load_inline

SOURCE = """
#include <c10/cuda/CUDAStream.h>

__global__ void scale_kernel(const float* x, float s, float* y, int64_t count) {
  const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  if (i < count) y[i] = x[i] * s;
}

torch::Tensor scale(torch::Tensor x, double s) {
  auto y = torch::empty(x.sizes(), x.options());
  const int64_t count = x.numel();
  if (count == 0) return y;
  scale_kernel<<<(count + 255) / 256, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(
      x.data_ptr<float>(), s, y.data_ptr<float>(), count);
  return y;
}
"""

extension = load_inline(
    name="scale",
    cpp_sources="torch::Tensor scale(torch::Tensor x, double s);",
    cuda_sources=SOURCE,
    functions=["scale"],
)


class ModelNew(torch.nn.Module):
    def forward(self, a: torch.Tensor, s: float) -> torch.Tensor:
        result: torch.Tensor = extension.scale(a, s)
        return result
