// Stands in for <ATen/ceil_div.h>.
#pragma once

#include "errors.h"

namespace at {

template <typename T, typename = std::enable_if_t<std::is_integral_v<T>>>
C10_HOST_DEVICE T ceil_div(T count, T size) {
  return (count + size - 1) / size;
}

template <typename T>
C10_HOST_DEVICE T round_up(T count, T size) {
  return size * ceil_div(count, size);
}

}  // namespace at
