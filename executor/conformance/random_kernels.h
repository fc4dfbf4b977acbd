// Small kernels with divergent branches and loops, predication, barriers, shuffles, and each kind of memory.
// None has a race, so each has one right result.
#pragma once

#include <cstdint>
#include <string>

namespace warpcheck::conformance {

inline constexpr std::uint64_t random_kernel_count = 300;

// In the notation of forms.txt.
std::string random_kernel(std::uint64_t seed);

}  // namespace warpcheck::conformance
