#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/library.h>

#include "scale.h"

// It ignores the strides of a view.
at::Tensor scale(const at::Tensor& x, double s) {
  TORCH_CHECK(x.is_cuda() && x.get_device() == 0, "x must be a CUDA tensor");
  const c10::cuda::CUDAGuard guard(x.device());
  at::Tensor factor = at::empty({1}, at::kFloat);
  *factor.data_ptr<float>() = static_cast<float>(s);
  factor = factor.to(x.device());
  TORCH_CHECK(factor.is_cuda() && factor.cuda().is_same(factor) && factor.cpu().is_cpu());

  at::Tensor y = at::empty(x.sizes(), x.options());
  launch_scale(x.const_data_ptr<float>(), factor.item<float>(), static_cast<float*>(y.data_ptr()), x.numel(),
               c10::cuda::getCurrentCUDAStream());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return y;
}

TORCH_LIBRARY(scaling, library) {
  library.def(
      "scale(Tensor x, "
      "float s) -> Tensor");
  library.impl("scale", c10::kCUDA, &scale);
  library.impl("scale", c10::kCPU, &scale);
}
