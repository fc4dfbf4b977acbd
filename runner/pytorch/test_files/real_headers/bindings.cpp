// What the thin headers lack.
#include <ATen/cuda/CUDAGeneratorImpl.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/extension.h>

void launch_scale(const float* x, const c10::Float8_e4m3fn* one, float s, float* y, int64_t count,
                  cudaStream_t stream);

at::Tensor scale(at::Tensor x, double s) {
  TORCH_CHECK(x.type().is_cuda(), "x must be a CUDA tensor");
  at::checkAllSameGPU("scale", {{x, "x", 1}, {x, "x", 2}});
  const at::OptionalDeviceGuard guard(at::device_of(x));
  const cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
  x = x.contiguous();
  const at::Tensor one = torch::tensor(std::vector{1.0F}, x.options()).to(at::kFloat8_e4m3fn);
  const c10::DataPtr work = c10::cuda::CUDACachingAllocator::get()->allocate(x.nbytes());
  launch_scale(x.data_ptr<float>(), one.data_ptr<c10::Float8_e4m3fn>(), s, static_cast<float*>(work.get()),
               x.numel(), stream);
  at::Tensor y = torch::empty_like(x);
  C10_CUDA_CHECK(
      cudaMemcpyAsync(y.storage().mutable_data(), work.get(), x.nbytes(), cudaMemcpyDeviceToDevice, stream));
  return y;
}

struct Scale : torch::autograd::Function<Scale> {
  static at::Tensor forward(torch::autograd::AutogradContext* context, at::Tensor x, double s, double slope) {
    context->saved_data["slope"] = slope;
    return scale(x, s);
  }
  static torch::autograd::tensor_list backward(torch::autograd::AutogradContext* context,
                                               torch::autograd::tensor_list upstream) {
    return {scale(upstream[0], context->saved_data["slope"].toDouble()), {}, {}};
  }
};

struct Scaler {
  double s;
  double slope;
};

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  py::class_<Scaler>(module, "Scaler")
      .def(py::init<double, double>())
      .def("apply", [](Scaler self, at::Tensor x) { return Scale::apply(x, self.s, self.slope); });
  module.def("narrow", [](int count) { return count; });
  module.def("seed", [] { return at::cuda::detail::getDefaultCUDAGenerator().current_seed(); });
  module.def("alias", [](at::Tensor x) { return at::from_blob(x.data_ptr(), x.sizes(), x.options()); });
}
