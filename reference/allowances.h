// What a kernel may assume or do, by its author's word. docs/checking.md says what each one changes.
#pragma once

#include <array>
#include <string_view>
#include <utility>

namespace warpcheck::reference {

struct Allowances {
  bool ftz = false;
  bool tf32 = false;
  bool fast_math = false;
  bool finite_only = false;

  // nvcc's --use_fast_math implies --ftz.
  [[nodiscard]] bool flushes() const { return ftz || fast_math; }
  bool operator==(const Allowances&) const = default;
};

inline constexpr std::array<std::pair<std::string_view, bool Allowances::*>, 4> allowance_names{
    {{"ftz", &Allowances::ftz},
     {"tf32", &Allowances::tf32},
     {"fast-math", &Allowances::fast_math},
     {"finite-only", &Allowances::finite_only}}};

// False if there is none of that name.
inline bool allow(Allowances& allowances, std::string_view wanted) {
  for (const auto& [name, flag] : allowance_names) {
    if (name == wanted) return allowances.*flag = true;
  }
  return false;
}

}  // namespace warpcheck::reference
