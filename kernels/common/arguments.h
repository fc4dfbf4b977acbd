// Checks of the arguments that every entry point takes.
#pragma once

#include <cstdint>

namespace warpcheck::kernels {

// Whether `data` can be a rows x cols array: its size in bytes fits int64_t, and unless it is empty the
// pointer is aligned and not null.
template <class T>
bool is_array(const T* data, int64_t rows, int64_t cols = 1) {
  if (rows < 0 || cols < 0) return false;
  if (rows == 0 || cols == 0) return true;
  constexpr int64_t max_elements = INT64_MAX / static_cast<int64_t>(sizeof(T));
  return rows <= max_elements / cols && data != nullptr && reinterpret_cast<uintptr_t>(data) % sizeof(T) == 0;
}

// Whether two arrays of `count` elements share a byte.
template <class T>
bool overlap(const T* x, const T* y, int64_t count) {
  const auto p = reinterpret_cast<uintptr_t>(x);
  const auto q = reinterpret_cast<uintptr_t>(y);
  return (p < q ? q - p : p - q) < static_cast<uint64_t>(count) * sizeof(T);
}

}  // namespace warpcheck::kernels
