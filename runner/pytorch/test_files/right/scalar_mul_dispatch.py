"""Built in the constructor from a formatted string, for every type, behind an autograd function."""

import textwrap

import torch
from torch.utils.cpp_extension import load_inline

THREADS = 128


class Scale(torch.autograd.Function):
    @staticmethod
    def forward(ctx, extension, x, s):
        return extension.scale(x, s)


class ModelNew(torch.nn.Module):
    def __init__(self):
        super().__init__()
        source = f"""
        #include <ATen/OpMathType.h>
        #include <ATen/ceil_div.h>
        #include <ATen/cuda/CUDAContext.h>
        #include <c10/cuda/CUDAGuard.h>

        template <typename T>
        __global__ void scale_kernel(const T* __restrict__ x, at::opmath_type<T> s, T* y, int64_t count) {{
          const int64_t i = blockIdx.x * int64_t{{{THREADS}}} + threadIdx.x;
          if (i < count) y[i] = x[i] * s;
        }}

        at::Tensor scale(const at::Tensor& given, double s) {{
          TORCH_CHECK(given.is_cuda(), "x must be on the GPU");
          const c10::cuda::CUDAGuard guard(given.device());
          const auto x = given.contiguous();
          auto y = at::empty_like(x);
          if (x.numel() == 0) return y;
          const int64_t blocks = at::ceil_div<int64_t>(x.numel(), {THREADS});
          AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "scale", [&] {{
            scale_kernel<scalar_t><<<blocks, {THREADS}, 0, at::cuda::getCurrentCUDAStream()>>>(
                x.const_data_ptr<scalar_t>(), s, y.mutable_data_ptr<scalar_t>(), x.numel());
            C10_CUDA_KERNEL_LAUNCH_CHECK();
          }});
          return y;
        }}
        """
        declaration = "at::Tensor scale(const at::Tensor& given, double s);"
        self.extension = load_inline("dispatched", declaration, textwrap.dedent(source), functions="scale")

    def forward(self, a, s):
        return Scale.apply(self.extension, a.cuda(), s)
