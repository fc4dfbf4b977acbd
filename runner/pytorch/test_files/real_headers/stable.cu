// x * s through PyTorch's stable ABI alone.
#define USE_CUDA
#include <torch/csrc/stable/accelerator.h>
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

using torch::stable::Tensor;

__global__ void scale_kernel(const float* x, float s, float* y) { y[blockIdx.x] = x[blockIdx.x] * s; }

Tensor scale(const Tensor& strided, double s) {
  STD_TORCH_CHECK(strided.is_cuda(), "x must be a CUDA tensor");
  const torch::stable::accelerator::DeviceGuard guard(strided.get_device_index());
  const Tensor x = torch::stable::contiguous(strided);
  const Tensor y = torch::stable::new_empty(x, x.sizes());
  void* stream = nullptr;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(x.get_device_index(), &stream));
  if (x.numel() == 0) return y;
  scale_kernel<<<x.numel(), 1, 0, static_cast<cudaStream_t>(stream)>>>(x.const_data_ptr<float>(), s,
                                                                       y.mutable_data_ptr<float>());
  return y;
}

STABLE_TORCH_LIBRARY(stable, library) { library.def("scale(Tensor x, float s) -> Tensor"); }
STABLE_TORCH_LIBRARY_IMPL(stable, CUDA, library) { library.impl("scale", TORCH_BOX(&scale)); }
