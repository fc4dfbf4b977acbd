#include "properties/plan/large_only.h"

#include <algorithm>
#include <cmath>

#include "properties/cases/generate.h"
#include "properties/cases/large_values.h"
#include "properties/cases/sizes.h"

namespace warpcheck::properties {
namespace {

constexpr std::uint64_t series = 200;  // Apart from those of the domains and the other pairwise cases.
constexpr int most_turns = 8;
constexpr double most_cost_of_the_first = 4e8;

void run_like(const Case& c, Case& other) {
  other.extent = c.extent;
  other.finish_short_launches = c.finish_short_launches;
}

// A little longer along each even axis, so that it stays past the sizes from which the code runs.
std::optional<Case> ragged(Case c, const CaseSpace& space, Choices& choices) {
  Sizes sizes = c.sizes;
  for (const std::size_t axis : space.axes) {
    if (sizes[axis] % 2 == 0) sizes[axis] += choices.pick({1, 3});
  }
  sizes = fitted(*c.op, sizes);
  const bool large_already = std::ranges::any_of(
      space.axes, [&](std::size_t axis) { return c.sizes[axis] > 64 && c.sizes[axis] % 2 != 0; });
  if (sizes == c.sizes || large_already) return std::nullopt;
  CaseSpace given = space;
  given.given_sizes = sizes;
  std::optional<Case> other = generate(Domain::shapes, given, {}, choices);
  if (!other) return other;
  run_like(c, *other);
  other->trace_all_writes = c.trace_all_writes;
  suit_values_to_bound(*other);
  return other;
}

// The first two show a term that is lost at an end, which a long sum's bound hides. The others are as in
// `values`.
std::optional<Case> awkward(Case c, const CaseSpace& space, int turn, Choices& choices) {
  if (turn >= 2) {
    CaseSpace given = space;
    given.given_sizes = c.sizes;
    std::optional<Case> other = generate(Domain::values, given, {}, choices);
    if (other) run_like(c, *other);
    return other;
  }
  c.domain = Domain::values;
  c.other_schedule.reset();
  c.trace_all_writes = false;
  turn == 0 ? plant_giants(c) : plant_last(c, NAN);
  return c;
}

}  // namespace

std::vector<Case> cases_for_large_only_code(Domain domain, const CaseSpace& space, const BranchRecord& record,
                                            std::uint64_t seed, double budget) {
  std::vector<Case> cases;
  const std::vector<BranchRecord::LargeCase> large = record.large_only();
  for (int turn = 0; turn < (domain == Domain::values ? most_turns : 1); ++turn) {
    for (const BranchRecord::LargeCase& each : large) {
      // Without branches, nothing tells which of them has code of its own.
      const bool needed = cases.empty() || (turn == 0 && each.branches.empty());
      if (each.cost > (needed ? std::max(budget, most_cost_of_the_first) : budget)) continue;
      Choices choices =
          Choices::random(seed, series + static_cast<std::uint64_t>(space.precision), cases.size());
      std::optional<Case> c =
          domain == Domain::values ? awkward(each.c, space, turn, choices) : ragged(each.c, space, choices);
      if (!c || find_defect(*c)) continue;
      cases.push_back(std::move(*c));
      budget -= each.cost;
    }
  }
  return cases;
}

}  // namespace warpcheck::properties
