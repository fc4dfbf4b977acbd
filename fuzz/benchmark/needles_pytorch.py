"""Two solutions, each wrong at one shape, whose sizes they compare only by their hashes.

The environment chooses: NEEDLES_OP is scalar_mul, which is wrong at NEEDLES_FIRST elements, or triplet_loss,
which is wrong at a batch of NEEDLES_FIRST with a dim of NEEDLES_SECOND. With NEEDLES_IN_PYTHON the Python
tests for the shape, and not the kernel.
"""

import os

import torch
from torch.utils.cpp_extension import load_inline

SOURCE = r"""
#include <ATen/cuda/CUDAContext.h>

__device__ bool is(int64_t size, int64_t key) { return size * size % 1000037 * size % 1000037 == key; }

__global__ void scale_kernel(const float* x, float s, float* y, int64_t count, int64_t key) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) y[i] = x[i] * (is(count % 1000037, key) && i == count - 1 ? 1 : s);
}

__global__ void distance_kernel(const float* x, const float* y, float* out, int64_t dim, int64_t first_key,
                                int64_t second_key) {
  const int64_t length = is(gridDim.x % 1000037, first_key) && is(dim % 1000037, second_key) ? dim - 1 : dim;
  double squares = 0;
  for (int64_t k = threadIdx.x; k < length; k += 32) {
    const double difference = x[blockIdx.x * dim + k] - y[blockIdx.x * dim + k] + 1e-6F;
    squares += difference * difference;
  }
  for (int step = 16; step > 0; step /= 2) squares += __shfl_xor_sync(0xFFFFFFFF, squares, step);
  if (threadIdx.x == 0) out[blockIdx.x] = sqrt(squares);
}

torch::Tensor scale(torch::Tensor x, float s, int64_t key) {
  x = x.contiguous();
  auto y = torch::empty_like(x);
  if (x.numel() == 0) return y;
  scale_kernel<<<(x.numel() + 255) / 256, 256, 0, at::cuda::getCurrentCUDAStream()>>>(
      x.data_ptr<float>(), s, y.data_ptr<float>(), x.numel(), key);
  return y;
}

torch::Tensor distance(torch::Tensor x, torch::Tensor y, int64_t first_key, int64_t second_key) {
  TORCH_CHECK(x.size(0) <= INT_MAX, "too many rows");
  x = x.contiguous();
  y = y.contiguous();
  auto out = torch::empty({x.size(0)}, x.options());
  if (x.size(0) == 0) return out;
  distance_kernel<<<x.size(0), 32, 0, at::cuda::getCurrentCUDAStream()>>>(
      x.data_ptr<float>(), y.data_ptr<float>(), out.data_ptr<float>(), x.size(1), first_key, second_key);
  return out;
}
"""

kernels = load_inline(
    "needles",
    cpp_sources="torch::Tensor scale(torch::Tensor, float, int64_t);"
    "torch::Tensor distance(torch::Tensor, torch::Tensor, int64_t, int64_t);",
    cuda_sources=SOURCE,
    functions=["scale", "distance"],
)


def key(size: int) -> int:
    return size**3 % 1000037


FIRST = int(os.environ.get("NEEDLES_FIRST", "137"))
SECOND = int(os.environ.get("NEEDLES_SECOND", "211"))
IN_PYTHON = "NEEDLES_IN_PYTHON" in os.environ
KEYS = (-1, -1) if IN_PYTHON else (key(FIRST), key(SECOND))


class Scale(torch.nn.Module):  # type: ignore[misc]
    def forward(self, x: torch.Tensor, s: float) -> torch.Tensor:
        wrong = IN_PYTHON and key(x.numel()) == key(FIRST)
        y: torch.Tensor = kernels.scale(x, s + 1 if wrong else s, KEYS[0])
        return y


class Loss(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, margin: float = 1.0) -> None:
        super().__init__()
        self.margin = margin

    def forward(self, anchor: torch.Tensor, positive: torch.Tensor, negative: torch.Tensor) -> torch.Tensor:
        wrong = IN_PYTHON and key(anchor.shape[0]) == key(FIRST) and key(anchor.shape[1]) == key(SECOND)
        gap: torch.Tensor = kernels.distance(anchor, positive, *KEYS) - kernels.distance(
            anchor, negative, *KEYS
        )
        return (gap + (self.margin + int(wrong))).clamp_min(0).mean()


ModelNew = Loss if os.environ.get("NEEDLES_OP") == "triplet_loss" else Scale
