// Tells whether a nominal call whose values cannot be compared shares the fault of its smaller stand-ins.
//
// It does if two of them show one fault with the problem's own kind of values, and no larger sizes cure it.
// Code may be right only at its nominal sizes, so each size gets its chance alone, and then those that have a
// part in the fault get theirs together.
#pragma once

#include <cmath>
#include <deque>

#include "engine/session.h"
#include "properties/plan/witnesses.h"

namespace warpcheck::engine {

struct StandIn {
  properties::Case c;
  properties::Judgement judgement;
  double error = NAN;  // Of the values that were compared, relative to their size.
  bool has_nominal_values = false;

  // It has a fault, and none of those that any code gives at sizes that it was not made for.
  [[nodiscard]] bool may_show_shared_fault() const;
};

// These two may give null.
const properties::Observation* first_fault(const properties::Judgement& judgement);
const StandIn* with_nominal_values(const std::deque<StandIn>& stand_ins, const properties::Sizes& sizes);

class SharedFaults {
 public:
  // `run` judges a case of these sizes on the problem's own kind of values, and adds it to `stand_ins`,
  // unless they have it.
  SharedFaults(properties::Scheduler& scheduler, const std::deque<StandIn>& stand_ins,
               properties::Scheduler::Run run, const Session& session)
      : scheduler_(scheduler), stand_ins_(stand_ins), run_(std::move(run)), session_(session) {}

  // Each gives the stand-in to report, or null. This one looks for sizes that run the nominal call's code and
  // no other, since others may be right for never reaching the fault, or go out of bounds before they do.
  const StandIn* at_sizes_alike(properties::Witnesses& witnesses);
  // For a solution that is right in none of the stand-ins.
  const StandIn* in_all_stand_ins();
  // Code that has sizes built in fails in any smaller witness. This gives a case that keeps them, if the
  // solution is right there.
  const StandIn* right_with_built_in_sizes();
  // For a solution that is right in all the stand-ins. Arithmetic on a size can single out the nominal call
  // with no branch to show for it.
  bool is_wrong_with_built_in_sizes();

 private:
  using Sizes = properties::Sizes;
  using Some = std::vector<const StandIn*>;

  [[nodiscard]] const properties::Case& nominal() const { return scheduler_.nominal().value().c; }
  [[nodiscard]] bool costs_at_most(const Sizes& sizes, double most) const;
  const std::vector<std::size_t>& built_in();
  // Null if it cannot be run.
  const StandIn* at(const Sizes& sizes, executor::Extent extent = executor::Extent::automatic);
  // Each size in turn at its nominal value, or as near as can be afforded. None if the solution is right.
  std::optional<Some> with_each_size_larger(const StandIn& small);
  const StandIn* shown_twice(const Some& among);
  const StandIn* unless_cured(const StandIn* shown);
  std::optional<Sizes> with_sizes_larger_together(Sizes sizes);

  properties::Scheduler& scheduler_;
  const std::deque<StandIn>& stand_ins_;
  properties::Scheduler::Run run_;
  const Session& session_;
  std::optional<std::vector<std::size_t>> built_in_;
  std::vector<std::size_t> fading_;  // The sizes that the error shrinks with, as that of n - 1 for n does.
  bool may_be_cured_ = false;
};

// Even its least case takes seconds.
bool is_dear(const reference::Contract& op);
// A stand-in with the nominal values.
properties::Case resized(properties::Case nominal, const properties::Sizes& sizes, executor::Extent extent);

}  // namespace warpcheck::engine
