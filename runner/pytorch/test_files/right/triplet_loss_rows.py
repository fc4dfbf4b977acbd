"""A kernel for the distances, and PyTorch's operations, from C++ and from Python, for the rest."""

import torch
from torch.utils.cpp_extension import load_inline

KERNEL = """
__global__ void distance_kernel(const float* x, const float* y, float* distances, int64_t dim) {
  const int64_t first = blockIdx.x * dim;
  double sum = 0;
  for (int64_t k = threadIdx.x; k < dim; k += 32) {
    const double difference = x[first + k] - y[first + k] + 1e-6f;
    sum += difference * difference;
  }
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  if (threadIdx.x == 0) distances[blockIdx.x] = sqrt(sum);
}
"""

LAUNCH = """
static torch::Tensor distance(torch::Tensor x, torch::Tensor y) {
  TORCH_CHECK(x.size(0) <= INT_MAX, "too many rows");
  x = x.contiguous();
  y = y.contiguous();
  auto distances = torch::empty({x.size(0)}, torch::dtype(torch::kFloat32).device(x.device()));
  if (x.size(0) == 0) return distances;
  distance_kernel<<<x.size(0), 32, 0, at::cuda::getCurrentCUDAStream()>>>(
      x.data_ptr<float>(), y.data_ptr<float>(), distances.data_ptr<float>(), x.size(1));
  return distances;
}

torch::Tensor gaps(torch::Tensor anchor, std::vector<torch::Tensor> others, float margin) {
  return margin + distance(anchor, others[0]) - distance(anchor, others[1]);
}
"""

BINDING = """
torch::Tensor gaps(torch::Tensor anchor, std::vector<torch::Tensor> others, float margin);
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("gaps", &gaps, "The gap of each row", py::arg("anchor"), py::arg("others"), py::arg("margin") = 1.0);
}
"""

rows = load_inline(
    name="rows",
    cpp_sources=[BINDING],
    cuda_sources=["#include <ATen/cuda/CUDAContext.h>\n" + KERNEL, LAUNCH],
    extra_cuda_cflags=["-O3"],
)


class ModelNew(torch.nn.Module):
    def __init__(self, margin=1.0):
        super().__init__()
        self.margin = margin

    def forward(self, anchor, positive, negative):
        return rows.gaps(anchor, [positive, negative], margin=self.margin).clamp_min(0).mean()
