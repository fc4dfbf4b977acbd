// Checks a subject against an operator, domain by domain.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "properties/judge/report.h"
#include "properties/target.h"

namespace warpcheck::properties {

struct Progress {
  Domain domain = Domain::nominal;
  std::uint64_t cases = 0;
  bool shrinking = false;
  bool in_full = false;  // Every block of a large case is running.
};

struct CheckOptions {
  std::vector<Domain> domains{all_domains.begin(), all_domains.end()};
  std::uint64_t seed = 0;
  std::optional<std::uint64_t> cases;  // About this many in all, for each precision.
  bool strict = false;
  bool full = false;
  std::function<void(const Progress&)> on_progress;
  // No case starts once this is true, and the domains that are left are inconclusive. Any thread may ask.
  std::function<bool()> out_of_time;
  // Whether the user knows of a finding. Such a one neither ends a search nor takes a new one's room.
  std::function<bool(const executor::Finding&)> is_known;
  // Set by a caller that runs the planned cases and examines their findings itself.
  std::function<Judgement(const Case&)> run_case;
};

// These throw what Subject::run throws.
Report check(runner::Subject& subject, const Target& target, const CheckOptions& options);
// The calls alone, without their backward passes. The report is not yet concluded.
Report check_variants(runner::Subject& subject, const std::vector<Variant>& variants,
                      const CheckOptions& options);
Report replay(runner::Subject& subject, const Case& c, bool strict);

}  // namespace warpcheck::properties
