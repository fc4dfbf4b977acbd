// What a recipe for pairwise cases may go by, and what it makes them with.
#pragma once

#include "properties/cases/choices.h"
#include "properties/plan/branch_record.h"
#include "properties/plan/evidence.h"
#include "properties/plan/plan.h"

namespace warpcheck::properties {

using Cases = std::vector<Case>;

struct Situation {
  const CaseSpace& space;
  const Evidence& evidence;
  const BranchRecord& branches;
  const CostModel& costs;
  std::uint64_t seed = 0;
  double share = 1;                 // Scales the number of cases.
  double spent = 0;                 // On the domains' own cases.
  bool compiles_for_calls = false;  // A new size may cost a compile, as with Triton.
};

// So narrow that the next size of outlier is nearly four times as large.
inline constexpr double outlier_spread = 1.125;

Choices choices(const Situation& now, std::uint64_t ordinal);

// Adds a case of that domain's generator at these sizes, and returns it. Null if they are no valid call.
Case* add(const Situation& now, Cases& cases, Domain domain, const Sizes& wanted);

// Moves the cases from `first` on to `domain`. Each one's first array is then out of step with the others
// too.
void misalign(Cases& cases, std::size_t first, Domain domain);

}  // namespace warpcheck::properties
