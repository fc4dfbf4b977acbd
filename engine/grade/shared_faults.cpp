#include "engine/grade/shared_faults.h"

#include <algorithm>
#include <array>
#include <set>

#include "engine/grade/built_in_sizes.h"
#include "problems/problem.h"
#include "properties/cases/sizes.h"

namespace warpcheck::engine {
namespace {

using executor::Kind;
using properties::fitted;
using properties::Judgement;
using properties::Observation;
using properties::vouches;

// In the unit of Judgement::cost: the most for a case that must be run, for one with several sizes larger
// where less would do, and for one with a single size larger.
constexpr double most_cost = 5e8;
constexpr double ample_cost = 5e7;
constexpr double usual_cost = 1e7;
// A case may always cost this many times the small one that it grows from.
constexpr double near_cost = 2.5;
// Along a shorter axis a mix-up of indices is hidden.
constexpr properties::Index least_size = 2;

// Code that is made for the nominal size gives these at others, so they say nothing of the nominal call.
bool may_be_of_the_size(const Observation& seen) {
  constexpr std::array kinds{Kind::out_of_bounds, Kind::misaligned, Kind::launch_error,
                             Kind::crash,         Kind::no_kernel,  Kind::hang};
  const executor::Finding& finding = seen.finding;
  // The number of results, their types and their device do not follow the sizes.
  const bool of_extents = finding.kind == Kind::wrong_shape && finding.variant == "shape";
  return finding.severity == executor::Severity::fault &&
         (of_extents || std::ranges::count(kinds, finding.kind) != 0);
}

bool follows_no_size(const StandIn& shown) {
  return first_fault(shown.judgement)->finding.kind == Kind::wrong_shape;
}

}  // namespace

bool StandIn::may_show_shared_fault() const {
  return judgement.faulted() && std::ranges::none_of(judgement.observations, may_be_of_the_size);
}

const Observation* first_fault(const Judgement& judgement) {
  const auto found = std::ranges::find(judgement.observations, executor::Severity::fault,
                                       [](const Observation& seen) { return seen.finding.severity; });
  return found == judgement.observations.end() ? nullptr : &*found;
}

const StandIn* with_nominal_values(const std::deque<StandIn>& stand_ins, const properties::Sizes& sizes) {
  const auto found = std::ranges::find_if(
      stand_ins, [&](const StandIn& each) { return each.has_nominal_values && each.c.sizes == sizes; });
  return found == stand_ins.end() ? nullptr : &*found;
}

properties::Case resized(properties::Case nominal, const properties::Sizes& sizes, executor::Extent extent) {
  nominal.domain = properties::Domain::shapes;
  nominal.sizes = sizes;
  nominal.extent = extent;
  return nominal;
}

bool is_dear(const reference::Contract& op) {
  return properties::effort(op, properties::least_sizes(op)) > properties::large_effort;
}

const StandIn* SharedFaults::at_sizes_alike(properties::Witnesses& witnesses) {
  const Judgement& whole = scheduler_.nominal().value().judgement;
  if (whole.status != properties::Status::completed || properties::is_opaque(whole)) return nullptr;
  std::vector<Sizes> at_hand;
  for (const StandIn& each : stand_ins_) {
    if (each.may_show_shared_fault()) at_hand.push_back(each.c.sizes);
  }
  const Sizes sizes = witnesses.small_and_alike(at_hand);
  const StandIn* least = costs_at_most(sizes, most_cost) ? at(sizes) : nullptr;
  if (least == nullptr || (!least->judgement.faulted() && least->judgement.refusal.empty())) return nullptr;
  std::optional<Some> alike = with_each_size_larger(*least);
  if (!alike) return nullptr;
  alike->insert(alike->begin(), least);
  return unless_cured(shown_twice(*alike));
}

const StandIn* SharedFaults::in_all_stand_ins() {
  const auto latest_first = [&] {
    Some all;
    for (const StandIn& each : stand_ins_) all.insert(all.begin(), &each);
    return all;
  };
  const auto any = std::ranges::find_if(stand_ins_, &StandIn::may_show_shared_fault);
  if (may_be_cured_ || any == stand_ins_.end()) return nullptr;
  const StandIn* small = &*any;
  const StandIn* shown = shown_twice(latest_first());
  if (shown != nullptr && follows_no_size(*shown)) return shown;
  if (std::ranges::any_of(stand_ins_, vouches, &StandIn::judgement) ||
      !with_each_size_larger(shown != nullptr ? *shown : *small))
    return nullptr;
  return unless_cured(shown != nullptr ? shown : shown_twice(latest_first()));
}

const StandIn* SharedFaults::right_with_built_in_sizes() {
  if (std::ranges::all_of(stand_ins_, vouches, &StandIn::judgement) || built_in().empty()) return nullptr;
  const auto is_right = [](const StandIn& each) {
    return vouches(each.judgement) && !each.judgement.statistics.sampled;
  };
  for (const StandIn& each : stand_ins_) {
    const auto is_nominal = [&](std::size_t axis) { return each.c.sizes[axis] == nominal().sizes[axis]; };
    if (is_right(each) && std::ranges::all_of(built_in(), is_nominal)) return &each;
  }
  if (may_be_cured_ || std::ranges::any_of(stand_ins_, is_right)) return nullptr;
  const std::optional<Sizes> sizes = with_sizes_larger_together(stand_ins_.front().c.sizes);
  const StandIn* tried = sizes ? at(*sizes) : nullptr;
  return tried != nullptr && is_right(*tried) ? tried : nullptr;
}

bool SharedFaults::is_wrong_with_built_in_sizes() {
  if (stand_ins_.empty() || is_dear(*nominal().op) ||
      !std::ranges::all_of(stand_ins_, vouches, &StandIn::judgement) || built_in().empty())
    return false;
  const std::optional<Sizes> sizes = with_sizes_larger_together(stand_ins_.front().c.sizes);
  const StandIn* tried = sizes && costs_at_most(*sizes, ample_cost) ? at(*sizes) : nullptr;
  return tried != nullptr && tried->may_show_shared_fault();
}

const std::vector<std::size_t>& SharedFaults::built_in() {
  return built_in_ ? *built_in_ : built_in_.emplace(built_in_sizes(session_));
}

bool SharedFaults::costs_at_most(const Sizes& sizes, double most) const {
  return scheduler_.cost_of(sizes) <= most && session_.loaded.problem->can_follow(sizes);
}

const StandIn* SharedFaults::at(const Sizes& sizes, executor::Extent extent) {
  const properties::Case c = resized(nominal(), sizes, extent);
  if (!properties::find_defect(c)) scheduler_.attend(c, run_);
  return with_nominal_values(stand_ins_, sizes);
}

std::optional<SharedFaults::Some> SharedFaults::with_each_size_larger(const StandIn& small) {
  const reference::Contract& op = *nominal().op;
  const Sizes& least = small.c.sizes;
  const double most = std::max(usual_cost, near_cost * scheduler_.cost_of(least));
  Some larger;
  for (const std::size_t axis : scheduler_.space().axes) {
    Sizes sizes = least;
    sizes[axis] = nominal().sizes[axis];
    if (is_dear(op) && !larger.empty() && !costs_at_most(sizes, most)) continue;
    while (sizes[axis] > least[axis] && !costs_at_most(fitted(op, sizes), most))
      sizes[axis] = std::max(sizes[axis] / 2, least[axis]);
    const StandIn* longer = sizes == least ? nullptr : at(fitted(op, sizes));
    if (longer == nullptr) continue;
    if (vouches(longer->judgement)) return std::nullopt;
    if (longer->error < small.error / 2) fading_.push_back(axis);
    larger.push_back(longer);
  }
  return larger;
}

const StandIn* SharedFaults::shown_twice(const Some& among) {
  std::set<Sizes> tried;
  const StandIn* other = nullptr;
  for (const StandIn* each : among) {
    if (!each->may_show_shared_fault() || !tried.insert(each->c.sizes).second) continue;
    const StandIn* again = at(each->c.sizes, each->c.extent);
    if (again == nullptr) continue;
    if (!again->judgement.faulted()) return nullptr;
    if (other == nullptr) {
      other = again;
    } else if (properties::same_fault(*first_fault(other->judgement), *first_fault(again->judgement))) {
      return again->judgement.cost < other->judgement.cost ? again : other;
    }
  }
  return nullptr;
}

const StandIn* SharedFaults::unless_cured(const StandIn* shown) {
  if (shown == nullptr || follows_no_size(*shown)) return shown;
  const std::optional<Sizes> sizes = with_sizes_larger_together(shown->c.sizes);
  const StandIn* large = sizes ? at(*sizes) : nullptr;
  may_be_cured_ = large == nullptr || !large->may_show_shared_fault();
  return may_be_cured_ ? nullptr : shown;
}

// None if the sizes that may be built in cannot all have their nominal values.
std::optional<properties::Sizes> SharedFaults::with_sizes_larger_together(Sizes sizes) {
  const reference::Contract& op = *nominal().op;
  if (built_in().empty() && fading_.empty()) return sizes;
  const double most = std::max(most_cost, near_cost * scheduler_.cost_of(sizes));
  for (const std::size_t axis : built_in()) sizes[axis] = nominal().sizes[axis];
  for (const std::size_t axis : scheduler_.space().axes) {
    if (std::ranges::count(built_in(), axis) != 0 || costs_at_most(sizes, most)) continue;
    sizes[axis] = std::min(sizes[axis], least_size);
    sizes = fitted(op, sizes);
  }
  if (!costs_at_most(sizes, most)) return std::nullopt;
  for (bool grew = true; std::exchange(grew, false);) {
    for (const std::size_t axis : fading_) {
      Sizes larger = sizes;
      larger[axis] = std::min(2 * sizes[axis], nominal().sizes[axis]);
      larger = fitted(op, larger);
      if (larger[axis] <= sizes[axis] || !costs_at_most(larger, ample_cost)) continue;
      sizes = larger;
      grew = true;
    }
  }
  return sizes;
}

}  // namespace warpcheck::engine
