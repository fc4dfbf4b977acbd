// The limits of the device that the executor stands in for: an H100 SXM.
#pragma once

#include <algorithm>
#include <cstdint>

#include "executor/finding.h"

namespace warpcheck::executor::hardware {

inline constexpr int architecture = 90;
inline constexpr std::uint32_t multiprocessors = 132;
inline constexpr std::uint32_t max_threads_per_block = 1024;
inline constexpr std::uint32_t max_threads_per_multiprocessor = 2048;
inline constexpr std::uint32_t max_blocks_per_multiprocessor = 32;
inline constexpr std::uint32_t registers_per_multiprocessor = 65536;
inline constexpr Dim3 max_block{1024, 1024, 64};
inline constexpr Dim3 max_grid{0x7FFFFFFF, 65535, 65535};
inline constexpr std::uint32_t default_shared = 49152;
inline constexpr std::uint32_t opt_in_shared = 232448;
inline constexpr std::uint32_t shared_per_multiprocessor = 233472;
inline constexpr std::uint32_t reserved_shared_per_block = 1024;
inline constexpr std::uint64_t default_heap = 8 << 20;
inline constexpr std::uint64_t memory_size = 85'017'624'576;

// Each of a multiprocessor's four schedulers has a quarter of its registers, which warps take 256 at a time.
constexpr std::uint32_t warps_that_fit(std::uint32_t registers) {
  const std::uint32_t per_warp = std::max((registers + 7) / 8, 1U) * 256;
  return std::min(registers_per_multiprocessor / 4 / per_warp * 4, max_threads_per_multiprocessor / 32);
}

// `registers` is for each thread; zero if it is not known.
constexpr std::uint32_t blocks_per_multiprocessor(std::uint64_t threads, std::uint64_t shared_bytes,
                                                  std::uint32_t registers = 0) {
  const std::uint64_t by_warps = warps_that_fit(registers) / ((threads + 31) / 32);
  const std::uint64_t by_shared = shared_per_multiprocessor / (shared_bytes + reserved_shared_per_block);
  return std::min({by_warps, by_shared, std::uint64_t{max_blocks_per_multiprocessor}});
}

}  // namespace warpcheck::executor::hardware
