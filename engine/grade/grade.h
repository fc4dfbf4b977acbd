// What a solution to a problem earns. docs/grading.md defines the grades.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace warpcheck::engine {

// From the worst.
enum class Grade : std::uint8_t { wrong, unverified, fragile, robust };

inline constexpr std::array all_grades{Grade::wrong, Grade::unverified, Grade::fragile, Grade::robust};

std::string_view name(Grade grade);
std::optional<Grade> grade_named(std::string_view text);

struct Grading {
  Grade grade = Grade::unverified;
  std::string reason;     // One short line, with no path in it.
  bool at_least = false;  // What would tell `fragile` from `robust` was not all tried.
};

}  // namespace warpcheck::engine
