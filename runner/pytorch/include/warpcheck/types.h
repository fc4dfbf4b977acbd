// Stands in for <torch/types.h>: namespace torch.
#pragma once

#include "aten.h"

namespace torch {

using namespace at;
using Dtype = at::ScalarType;

constexpr Dtype kUInt8 = at::kByte, kU8 = kUInt8;
constexpr Dtype kInt8 = at::kChar, kI8 = kInt8;
constexpr Dtype kInt16 = at::kShort, kI16 = kInt16;
constexpr Dtype kInt32 = at::kInt, kI32 = kInt32;
constexpr Dtype kInt64 = at::kLong, kI64 = kInt64;
constexpr Dtype kFloat16 = at::kHalf, kF16 = kFloat16;
constexpr Dtype kFloat32 = at::kFloat, kF32 = kFloat32;
constexpr Dtype kFloat64 = at::kDouble, kF64 = kFloat64;

namespace autograd {
using Variable = Tensor;
#ifdef WARPCHECK_VECTOR
using variable_list = std::vector<Tensor>;
#endif
}  // namespace autograd

inline Tensor tensor(const Scalar& value, const TensorOptions& options = {}, WARPCHECK_CALLER) {
  return warpcheck::thin::ask<Tensor>(line, "tensor", value, options);
}

inline Tensor tensor(std::initializer_list<Scalar> values, const TensorOptions& options = {},
                     WARPCHECK_CALLER) {
  return warpcheck::thin::ask<Tensor>(line, "tensor", ArrayRef<Scalar>(values), options);
}

template <typename T>
Tensor tensor(ArrayRef<T> values, const TensorOptions& options = {}, WARPCHECK_CALLER) {
  return warpcheck::thin::ask<Tensor>(line, "tensor", values, options);
}

#ifdef WARPCHECK_VECTOR
template <typename T>
Tensor tensor(const std::vector<T>& values, const TensorOptions& options = {}, WARPCHECK_CALLER) {
  return tensor(ArrayRef<T>(values), options, line);
}
#endif

}  // namespace torch
