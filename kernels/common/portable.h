// What the headers that serve both host and device share. They compile without CUDA.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define WARPCHECK_HOST_DEVICE __host__ __device__
#else
#define WARPCHECK_HOST_DEVICE
#endif

namespace warpcheck::kernels {

inline constexpr int warp_size = 32;
inline constexpr int64_t max_grid_blocks = INT32_MAX;

// For a >= 0 and b > 0. Never overflows.
WARPCHECK_HOST_DEVICE constexpr int64_t ceil_div(int64_t a, int64_t b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

template <class T>
WARPCHECK_HOST_DEVICE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
WARPCHECK_HOST_DEVICE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

}  // namespace warpcheck::kernels
