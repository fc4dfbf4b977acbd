// How an elementwise kernel covers an output that may start and end anywhere.
#pragma once

#include <cstdint>

#include "portable.h"

namespace warpcheck::kernels {

// The elements that one thread writes at once: `count` of them from `first`.
struct Run {
  int64_t first;
  int count;
};

struct Grid {
  int64_t blocks;
  int threads;
};

// Cuts an output into packs at aligned addresses, numbered from the cache line in which it starts. Every warp
// then writes whole lines, and only the two packs at the ends can be cut short.
template <int pack_size>
struct Sweep {
  static constexpr int line_size = 8 * pack_size;

  int64_t count;
  int lead;  // The elements of the first line that come before the output.

  // A thread for each pack. Only a lone block has fewer than `max_threads`.
  [[nodiscard]] constexpr Grid grid(int max_threads) const {
    const int64_t packs = ceil_div(lead + count, pack_size);
    return {ceil_div(packs, max_threads), static_cast<int>(lesser<int64_t>(packs, max_threads))};
  }

  // For any pack >= 0. One that lies outside the output is empty.
  [[nodiscard]] WARPCHECK_HOST_DEVICE constexpr Run run(int64_t pack) const {
    const int64_t start = pack * pack_size - lead;
    const int64_t first = greater<int64_t>(start, 0);
    return {first, static_cast<int>(greater<int64_t>(lesser(start + pack_size, count) - first, 0))};
  }
};

template <class T>
auto sweep_over(const T* output, int64_t count) {
  using Result = Sweep<16 / sizeof(T)>;
  return Result{count, static_cast<int>(reinterpret_cast<uintptr_t>(output) / sizeof(T) % Result::line_size)};
}

// Whether elements of the same index start packs in both arrays.
inline bool in_step(const void* x, const void* y) {
  return (reinterpret_cast<uintptr_t>(x) - reinterpret_cast<uintptr_t>(y)) % 16 == 0;
}

}  // namespace warpcheck::kernels
