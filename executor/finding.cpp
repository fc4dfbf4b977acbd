#include "executor/finding.h"

#include <algorithm>
#include <array>

namespace warpcheck::executor {
namespace {

constexpr std::array<std::string_view, 18> kind_names{
    "wrong-value", "wrong-shape",   "broken-law", "unwritten-output", "input-modified", "out-of-bounds",
    "misaligned",  "uninitialised", "race",       "barrier",          "stream",         "launch-error",
    "hang",        "crash",         "no-kernel",  "nondeterministic", "inaccurate",     "leak"};
static_assert(kind_names.size() == static_cast<std::size_t>(Kind::leak) + 1);

}  // namespace

std::string_view name(Kind kind) { return kind_names.at(static_cast<std::size_t>(kind)); }

std::optional<Kind> kind_named(std::string_view text) {
  const auto* found = std::find(kind_names.begin(), kind_names.end(), text);
  if (found == kind_names.end()) return std::nullopt;
  return static_cast<Kind>(found - kind_names.begin());
}

}  // namespace warpcheck::executor
