// Both PyTorch's headers and the thin ones must refuse the marked lines, and take the others.
#include <ATen/AccumulateType.h>
#include <torch/extension.h>

void accessors(at::Tensor x) {
  x.accessor<float, 1>()[0] = 1;
  x.contiguous().accessor<float, 1>();           // refused
  x.contiguous().packed_accessor32<float, 1>();  // refused
  const auto fixed = x.accessor<float, 1>();
  fixed[0] = 1;  // refused
}

void operations(at::Tensor x) {
  x.view({-1}).mul_(2).alias();
  torch::view(x, {-1});  // refused
  torch::mul_(x, 2);     // refused
  torch::conv2d(x, x, x);
  torch::conv2d(x, x, x, 1, "same");
  torch::relu_(x);
  torch::relu_(x.clone());  // refused
  torch::add_out(x, x, x);
  torch::add_out(x[0], x, x);  // refused
  x.item().to<long long>();    // refused
}

void dispatch(at::Tensor x, const char* name) {
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "name", [] { at::acc_type<scalar_t, true>{}; });
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), name, [] {});  // refused
  at::acc_type<uint32_t, true> sum;                          // refused
}

int64_t wide(at::Tensor, std::optional<double>, std::vector<int64_t>, std::string);
int64_t narrow(at::Tensor, int);
float single(at::Tensor);

void operators(torch::Library& library) {
  library.impl("wide", &wide);
  library.impl("narrow", &narrow);  // refused
  library.def("single", &single);   // refused
}

void bindings(py::module_& module) {
  module.def("named", &narrow, "Doc.", py::arg("x"), py::arg("count") = 1);
  module.def("half_named", &narrow, py::arg("x"));  // refused
}
