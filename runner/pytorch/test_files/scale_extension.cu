// A PyTorch extension in one file, for --entry. It reads its input as if it were dense.
#include <c10/cuda/CUDAStream.h>
#include <torch/extension.h>

__global__ void scale_kernel(const float* x, float s, float* y, int64_t count) {
  const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  if (i < count) y[i] = x[i] * s;
}

torch::Tensor scale(torch::Tensor x, float s) {
  auto y = torch::empty(x.sizes(), x.options());
  scale_kernel<<<x.numel() / 256 + 1, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(
      x.data_ptr<float>(), s, y.data_ptr<float>(), x.numel());
  return y;
}

PYBIND11_MODULE(scaling, m) { m.def("forward", &scale); }
