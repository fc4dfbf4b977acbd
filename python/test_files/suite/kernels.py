"""One small extension for the suites and the script beside it."""

import torch
from torch.utils.cpp_extension import load_inline

SOURCE = """
#include <c10/cuda/CUDAStream.h>

__global__ void twice_kernel(const float* x, float* y, int count, int turns) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  float value = x[i];  // overrun
  for (int turn = 0; turn < turns; ++turn) value = sinf(value);
  y[i] = 2 * value;  // store
}

__global__ void last_kernel(float* y, int step) {
  y[0] = threadIdx.x * step;  // race
}

__global__ void excused_kernel(float* y) {
  y[0] = threadIdx.x;  // warpcheck: ignore(race) any thread's number will do
}

void twice_into(torch::Tensor x, torch::Tensor y, int count, int turns) {
  twice_kernel<<<count / 64 + 1, 64, 0, c10::cuda::getCurrentCUDAStream()>>>(
      x.data_ptr<float>(), y.data_ptr<float>(), count, turns);
}

void last(torch::Tensor y, int step) { last_kernel<<<1, 64>>>(y.data_ptr<float>(), step); }
void excused(torch::Tensor y) { excused_kernel<<<1, 64>>>(y.data_ptr<float>()); }

void lacking() {
  cudaGraph_t graph;
  TORCH_CHECK(cudaGraphCreate(&graph, 0) == cudaSuccess);
}

float first(torch::Tensor x) {
  return x.data_ptr<float>()[0];  // host read
}
"""

HOST = """
void twice_into(torch::Tensor x, torch::Tensor y, int count, int turns);
void last(torch::Tensor y, int step);
void excused(torch::Tensor y);
void lacking();
float first(torch::Tensor x);
"""

extension = load_inline(
    "suite", HOST, SOURCE, functions=["twice_into", "last", "excused", "lacking", "first"]
)


def twice(x, more=0, turns=0):
    y = torch.empty_like(x)  # result
    extension.twice_into(x.contiguous(), y, x.numel() + more, turns)
    return y
