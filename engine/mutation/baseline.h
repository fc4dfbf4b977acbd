// What a right file did in its check: each case, its calls, and the statements that they reached.
#pragma once

#include <vector>

#include "properties/check.h"

namespace warpcheck::engine {

// Equal for two outcomes that no check can tell apart.
std::uint64_t digest(const runner::Outcome& outcome);

struct KnownCall {
  runner::Call call;
  std::uint64_t digest = 0;
  std::uint64_t cost = 0;
};

struct KnownCase {
  properties::Case c;
  std::vector<KnownCall> calls;
  std::vector<std::uint32_t> reached;  // The numbers of PTX statements, ascending.
  double cost = 0;
};

// Checks one target, and adds its cases to `known`. The report has a verdict, but no findings.
properties::Report record_check(runner::Subject& subject, const properties::Target& target,
                                properties::CheckOptions options, std::vector<KnownCase>& known);

}  // namespace warpcheck::engine
