// Finds loops that cannot end because a 32-bit counter is held against a bound that it cannot reach.
//
// Running such a loop to its overflow takes more than any budget, so this reasons about the code instead.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "executor/ptx/syntax.h"

namespace warpcheck::executor::ptx {

struct NarrowLoop {
  std::uint32_t location = 0;  // Of the comparison.
  std::int64_t bound = 0;
};

// The loop that a thread of the kernel can no longer avoid or leave, if it is at a statement of `location`.
// `arguments` holds those of 64 bits, by their index into Function::variables.
std::optional<NarrowLoop> find_narrow_loop(const Function& kernel,
                                           const std::map<std::uint32_t, std::int64_t>& arguments,
                                           std::uint32_t location);

}  // namespace warpcheck::executor::ptx
