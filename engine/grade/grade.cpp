#include "engine/grade/grade.h"

namespace warpcheck::engine {

std::string_view name(Grade grade) {
  constexpr std::array<std::string_view, 4> names{"wrong", "unverified", "fragile", "robust"};
  return names.at(static_cast<std::size_t>(grade));
}

std::optional<Grade> grade_named(std::string_view text) {
  for (const Grade grade : all_grades) {
    if (name(grade) == text) return grade;
  }
  return std::nullopt;
}

}  // namespace warpcheck::engine
