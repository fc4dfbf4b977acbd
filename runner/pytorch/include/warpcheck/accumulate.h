// The types in which kernels accumulate.
#pragma once

#include "options.h"

namespace at {

template <typename T>
using opmath_type = std::conditional_t<std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>, float, T>;

template <typename T, bool OnDevice>
using acc_type =
    std::conditional_t<std::is_integral_v<T> && !std::is_same_v<T, bool>, int64_t,
                       std::conditional_t<std::is_same_v<T, float> && !OnDevice, double, opmath_type<T>>>;

}  // namespace at
