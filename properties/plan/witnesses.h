// Makes a pass vouch for the nominal call.
//
// That call is only sampled. So each branch that it takes must also run in a case whose values are compared.
// For those that no case has taken, this finds the smallest sizes that still take them, and compares there: a
// witness. A branch that has none is named, and the verdict is inconclusive. A GPU shows no branches, so
// there the nominal call is its own witness. Code that only sizes of middling length run gets witnesses too,
// within a budget.
#pragma once

#include <map>
#include <set>

#include "properties/plan/scheduler.h"

namespace warpcheck::properties {

class Witnesses {
 public:
  Witnesses(runner::Subject& subject, Scheduler& scheduler) : subject_(subject), scheduler_(scheduler) {}

  // After the nominal case. `run` makes a case a part of the check, and first resets the subject. A witness
  // at other sizes than the nominal ones belongs to `shapes`: without `with_shapes` it is run aside, and its
  // faults are not reported.
  void search(const Scheduler::Run& run, bool with_shapes);
  // After search(), with the same `run`. Host code often has kernels for sizes between those of `shapes` and
  // of `huge` that the nominal call does not launch.
  void search_between(const Scheduler::Run& run);
  // The code that is left, once all cases have run.
  [[nodiscard]] std::optional<executor::Limitation> unvouched() const;
  // The caller has found the solution right at these sizes, with every block run.
  void accept(const Sizes& sizes) { scheduler_.branches().vouch_for(taken_at(sizes, Probe::outline)); }
  // The nominal call's branches that no value in memory decides.
  const Branches& nominal_outline();
  // Small sizes at which the call takes the nominal call's branches, and no others. Those that are `at_hand`
  // are tried first, since a search passes through sizes at which PyTorch's part of a probe is slow.
  Sizes small_and_alike(const std::vector<Sizes>& at_hand);

 private:
  // An outline is quick, and has the branches that no value in memory decides.
  enum class Probe : std::uint8_t { outline, sample };

  executor::Coverage probe(const Sizes& sizes, Probe kind, const Branches& to_describe = {});
  const Branches& taken_at(const Sizes& sizes, Probe kind);
  void describe_open(const Branches& taken, const Branches& outlined);
  [[nodiscard]] Branches open() const;
  // Enough to run whole, and quickly.
  [[nodiscard]] bool is_small(const Sizes& sizes) const;
  [[nodiscard]] bool finishes_launches_at(const Sizes& sizes) const;
  Sizes smallest_with(const Branches& wanted, Probe kind, bool and_no_others = false);
  // Of the next witness for some of these. None if all have been tried.
  std::optional<Sizes> next_sizes(const Branches& wanted, Probe kind);

  // Makes a sampled case run every block. False unless that is affordable and will give values.
  [[nodiscard]] bool turn_to_full(Case& c, const Judgement& sampled, double most_cost) const;

  void compare_nominal_itself();
  // False if a fault, or the clock, ends the search.
  bool compare_at(const Sizes& sizes, Probe kind);
  // Runs every block if a sample gives no value, and spent() stays under `most`. Sizes that are no new, valid
  // call count as refused. None if a fault, or the clock, ends the search.
  std::optional<Status> compare_between(const Sizes& sizes, const Scheduler::Run& run, double most);
  [[nodiscard]] double spent() const { return spent_on_probes_ + spent_on_compiles_ + spent_on_cases_; }
  std::optional<Case> witness_at(const Sizes& sizes) const;
  std::optional<Judgement> attend(const Case& c);
  Judgement judge_aside(const Case& c);
  bool kernels_ever_work(Case c);

  runner::Subject& subject_;
  Scheduler& scheduler_;
  const Scheduler::Run* run_ = nullptr;
  bool with_shapes_ = false;
  bool opaque_and_open_ = false;
  std::map<executor::BranchId, executor::Coverage::Branch> wanted_;  // In the user's own code.
  std::map<std::pair<Sizes, Probe>, Branches> probed_;
  std::set<Sizes> compared_at_;
  double spent_on_probes_ = 0;
  double spent_on_cases_ = 0;
  double spent_on_compiles_ = 0;
};

}  // namespace warpcheck::properties
