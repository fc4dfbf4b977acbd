// The symbols of Triton's kernels. Triton gives every specialisation of a function the same name, so each is
// renamed as if it were an overload: `softmax(triton::h0123456789abcdef)`. It then has branches of its own.
#pragma once

#include <fmt/core.h>

#include "ptx/ir/module.h"

namespace warpcheck::executor {

inline constexpr std::string_view triton_parameter = "N6triton17h";

inline std::string triton_symbol(const std::string& name, std::uint64_t specialisation) {
  return fmt::format("_Z{}{}{}{:016x}E", name.size(), name, triton_parameter, specialisation);
}

inline bool is_triton(const ptx::Function& kernel) {
  return kernel.name.find(triton_parameter) != std::string::npos;
}

}  // namespace warpcheck::executor
