#include "properties/judge/triage.h"

#include <algorithm>

#include "properties/cases/shrink.h"

namespace warpcheck::properties {
namespace {

// In the unit of Judgement::cost.
constexpr double too_long_to_repeat = 5e8;
constexpr double shrink_budget = 1e8;
constexpr double all_shrinks_budget = 4e8;
constexpr double least_shrink_budget = 2e6;
constexpr double reset_cost = 1e6;
// At its full price, compiling would leave a Triton kernel's case a few steps of shrinking.
constexpr double share_of_compiling = 0.4;

// A fault that comes and goes with a large size would otherwise be followed down in small steps.
constexpr double most_shrink_runs = 2000;

const Observation* find_fault(const Judgement& judgement, const Observation& wanted) {
  const auto found = std::ranges::find_if(judgement.observations,
                                          [&](const Observation& seen) { return same_fault(seen, wanted); });
  return found == judgement.observations.end() ? nullptr : &*found;
}

}  // namespace

Counterexample Triage::examine(Case c, Observation seen, double cost, const std::vector<Case>& earlier) {
  const Domain domain = c.domain;
  if (cost > too_long_to_repeat) return {std::move(seen.finding), std::move(c), {domain}};
  if (!shows(c, seen, true) && !add_history(c, seen, earlier)) {
    return {std::move(seen.finding), std::move(c), {domain}, false};
  }
  // In a smaller case an honest kernel too may have nothing to do.
  if (c.needs_kernels_work) return {std::move(seen.finding), std::move(c), {domain}};
  // A huge case starts just past its threshold, and beyond a reference's reach each run is slow.
  if (domain == Domain::huge && !c.op->reference->reaches(c.sizes))
    return {trace(c, std::move(seen)).finding, c, {domain}};
  // Resets are slow, so shrink without them unless that leads to a case that needs what others left behind.
  Observation quick = seen;
  const Case small = c.history.empty() ? shrunk(c, quick, false) : c;
  const bool unchanged = small.sizes == c.sizes && cost > shrink_budget / 10;
  if (c.history.empty() && !unchanged && shows(small, quick, true)) {
    std::tie(c, seen) = std::pair(small, quick);
  } else if (!c.history.empty() || !unchanged) {
    c = shrunk(c, seen, true);
  }
  seen = trace(c, std::move(seen));
  return {std::move(seen.finding), std::move(c), {domain}};
}

Observation Triage::trace(const Case& c, Observation seen) {
  if (!seen.element) return seen;
  subject_.reset();
  const Judgement traced = judge(subject_, c, {.strict = strict_, .explain = seen.element});
  if (const Observation* again = find_fault(traced, seen)) seen.finding.site = again->finding.site;
  return seen;
}

bool Triage::shows(const Case& c, Observation& seen, bool fresh) {
  if (fresh) subject_.reset();
  const Judgement judgement = judge(subject_, c, {.strict = strict_});
  spent_ += judgement.cost + share_of_compiling * static_cast<double>(judgement.jit.cost) +
            (fresh ? reset_cost : 0);
  const Observation* again = find_fault(judgement, seen);
  if (again != nullptr) seen = *again;
  return again != nullptr;
}

// The usual state is a counter that is not cleared, or something kept from the first call or the last one.
bool Triage::add_history(Case& c, Observation& seen, const std::vector<Case>& earlier) {
  std::vector<std::vector<Case>> histories{{c}};
  if (!earlier.empty()) histories.insert(histories.end(), {{earlier.back()}, {earlier.front()}, earlier});
  for (std::vector<Case>& history : histories) {
    c.history = std::move(history);
    if (shows(c, seen, true)) return true;
  }
  c.history.clear();
  return false;
}

Case Triage::shrunk(const Case& c, Observation& seen, bool fresh) {
  const double limit = spent_ + std::clamp(all_shrinks_budget - spent_, least_shrink_budget, shrink_budget);
  double runs = std::min(most_shrink_runs, shrink_budget / (1 + c.op->reference->overhead()));
  const auto fails = [&](const Case& smaller) {
    --runs;
    return shows(smaller, seen, fresh);
  };
  return shrink(c, fails, [&] { return spent_ < limit && runs > 0; });
}

}  // namespace warpcheck::properties
