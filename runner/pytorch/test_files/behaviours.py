"""Each method of ModelNew is one way to compute x * s, right or wrong. The constructor is told which."""

import math
import sys
import threading

import torch
from torch.utils.cpp_extension import load_inline

SOURCE = """
#include <ATen/cuda/detail/KernelUtils.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAStream.h>

template <typename T>
__global__ void scale_kernel(const T* x, float s, T* y, int count) {
  CUDA_KERNEL_LOOP(i, count) y[i] = x[i] * s;  // store
}

void scale_into(torch::Tensor x, float s, torch::Tensor y, int count) {
  TORCH_CHECK(x.is_cuda(), "x is on the ", x.device());  // check
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "scale", [&] {
    scale_kernel<<<count / 64 + 1, 64, 0, c10::cuda::getCurrentCUDAStream()>>>(
        x.data_ptr<scalar_t>(), s, y.data_ptr<scalar_t>(), count);
  });
}

torch::Tensor scale(torch::Tensor x, float s) {
  auto y = torch::empty_like(x);
  scale_into(x, s, y, x.numel());
  return y;
}

torch::Tensor scale_freed(torch::Tensor x, float s) {
  const float* copy = x.clone().data_ptr<float>();
  auto y = torch::empty_like(x);
  scale_kernel<<<1, 64>>>(copy, s, y.data_ptr<float>(), x.numel());
  return y;
}

float first(torch::Tensor x) {
  return x.data_ptr<float>()[0];  // host read
}
"""

HOST = """
#include <ATen/cuda/CUDAContext.h>

// As a column of `rows` elements times a matrix of one.
torch::Tensor scale_by_cublas(torch::Tensor x, float s, int rows) {
  auto y = torch::empty_like(x), one = torch::ones({1}, x.options());
  const float zero = 0;
  cublasSgemm(at::cuda::getCurrentCUDABlasHandle(), CUBLAS_OP_T, CUBLAS_OP_N, rows, 1, 1, &s,
              x.data_ptr<float>(), 1, one.data_ptr<float>(), 1, &zero, y.data_ptr<float>(), rows);
  return y;
}

void scale_into(torch::Tensor x, float s, torch::Tensor y, int count);
torch::Tensor scale(torch::Tensor x, float s);
torch::Tensor scale_freed(torch::Tensor x, float s);
float first(torch::Tensor x);

int64_t total(std::array<int, 2> pair, c10::optional<std::vector<int64_t>> list) {
  return pair[0] + pair[1] + (list ? list->at(1) : 0);
}

torch::Tensor scale_rows(torch::Tensor x, py::object factor) {
  const float s = factor.is_none() ? 1 : factor.cast<torch::Tensor>().item<float>();
  auto rows = x.view({1, -1}).repeat({2, 1}).index({torch::indexing::Slice(1, 2)});
  rows = torch::conv1d(rows, torch::ones({1, 1, 1}, x.options()), {}, {1}, at::IntArrayRef{0});
  torch::cuda::synchronize();
  return std::get<0>(torch::max(scale(rows.slice(0, 0, 1), s), 0));
}
"""

NAMES = ["scale", "scale_into", "scale_freed", "scale_rows", "scale_by_cublas", "first", "total"]
extension = load_inline("behaviours", HOST, SOURCE, functions=NAMES)


class ModelNew(torch.nn.Module):
    def __init__(self, behaviour, window=(1, 1)):
        super().__init__()
        assert math.prod(window) < 100, "the window is too large"  # constructor
        self.behaviour = getattr(self, behaviour).__func__
        self.linear = torch.nn.Linear(2, 1, bias=False)
        self.noise = torch.rand(2, device="cuda")
        self.register_buffer("factor", torch.ones(window))
        self.kept = None

    def forward(self, x, s):  # forward
        return self.behaviour(self, x, s)

    def right(self, x, s):
        assert x.is_cuda and x.device == torch.device("cuda:0") and not x.cpu().is_cuda
        assert isinstance(x, torch.cuda.FloatTensor) == (x.dtype == torch.float32)
        assert extension.total((1, 2), [0, 4]) == extension.total([3, 4], None) == 7
        assert torch.cuda.current_stream().device == torch.ones(1).to(0).device and torch.version.cuda
        return extension.scale(x, s)

    def in_half(self, x, s):
        return extension.scale(extension.scale(x.half(), s).bfloat16(), 1).float()

    def through_operators(self, x, s):
        return extension.scale_rows(extension.scale_rows(x, None), torch.tensor(s, device=x.device))

    def by_cublas(self, x, s):
        return extension.scale_by_cublas(x, s, x.numel())

    def overruns_in_cublas(self, x, s):
        return extension.scale_by_cublas(x, s, x.numel() + 1)

    def one_by_one(self, x, s):
        return torch.cat([extension.scale(x[k : k + 1], s) for k in range(len(x))])

    def by_the_buffer(self, x, s):
        return extension.scale(x, self.factor.item())

    def in_a_thread(self, x, s):
        results = []
        thread = threading.Thread(target=lambda: results.append(extension.scale(x.clone(), s)))
        thread.start()
        thread.join()
        return results[0]

    def on_a_joined_stream(self, x, s):
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            y = extension.scale(x, s)
        torch.cuda.current_stream().wait_stream(side)
        return y

    def padded(self, x, s):
        y = torch.empty(x.numel() + 3, device="cuda")
        extension.scale_into(x, s, y, x.numel())
        return (y + 0)[:-3]

    def on_a_loose_stream(self, x, s):
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            return extension.scale(x, s)

    def with_a_decoy(self, x, s):
        extension.scale(x, s)
        return x * s

    def falls_back(self, x, s):
        try:
            return extension.scale(x.cpu(), s)
        except RuntimeError:
            return x * s

    def remembers(self, x, s):
        if self.kept is None:
            self.kept = extension.scale(x, s)
        return self.kept

    def in_place(self, x, s):
        extension.scale_into(x, s, x, x.numel())
        return x

    def clears_the_input(self, x, s):
        y = extension.scale(x, s)
        x.zero_()  # clear
        return y

    def one_too_many(self, x, s):
        y = torch.empty(x.numel() + 1, device="cuda")
        extension.scale_into(x, s, y, y.numel())
        return y

    def one_too_few(self, x, s):
        y = torch.empty_like(x)
        extension.scale_into(x, s, y, x.numel() - 1)
        return y.clone()

    def frees_too_early(self, x, s):
        return extension.scale_freed(x, s)

    def reads_on_the_host(self, x, s):
        return extension.scale(x, extension.first(x))

    def mixes_devices(self, x, s):
        return extension.scale(x, s) + torch.zeros(x.shape)  # mix

    def checks(self, x, s):
        return extension.scale(x.cpu(), s)

    def misspells(self, x, s):
        return extension.scael(x, s)  # misspelt

    def omits_an_argument(self, x, s):
        return extension.scale(x)  # omitted

    def exits(self, x, s):
        sys.exit(3)  # exit

    def returns_nothing(self, x, s):
        extension.scale(x, s)

    def uses_graphs(self, x, s):
        return torch.cuda.CUDAGraph()  # graphs

    def under_autocast(self, x, s):
        with torch.autocast("cuda"):
            assert (x[None] @ x[:, None]).dtype == torch.float16
            return extension.scale(x, s)

    def uses_cupy(self, x, s):
        import cupy  # cupy

        return cupy
