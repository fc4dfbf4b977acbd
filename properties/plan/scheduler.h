// Chooses the cases of one precision's check, each from what the earlier ones have shown.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "properties/cases/choices.h"
#include "properties/plan/branch_record.h"
#include "properties/plan/evidence.h"
#include "properties/plan/jit_record.h"
#include "properties/plan/plan.h"

namespace warpcheck::properties {

class Scheduler {
 public:
  // Gives none to end the series of cases.
  using Run = std::function<std::optional<Judgement>(const Case&)>;

  struct Nominal {
    Case c;
    Judgement judgement;
  };

  // `share` scales the number of cases. With `full`, every block of the nominal case runs.
  Scheduler(CaseSpace space, std::uint64_t seed, double share, bool full);

  [[nodiscard]] const CaseSpace& space() const { return space_; }
  [[nodiscard]] Choices choices(Domain domain, std::uint64_t ordinal) const;
  [[nodiscard]] Plan plan(Domain domain) const;

  // `before_large` is called ahead of each step that aims above medium_effort.
  void follow(Domain domain, const Plan& plan, const Run& run,
              const std::function<void()>& before_large = {});
  // The pairwise cases that come after the domain.
  void follow_pairwise(Domain domain, const Run& run);
  // A case that the caller has chosen.
  std::optional<Judgement> attend(const Case& c, const Run& run,
                                  Evidence::Origin origin = Evidence::Origin::domain);
  void assume_passed(Domain domain) { evidence_.assume_passed(domain); }

  // The nominal case, once it has run.
  [[nodiscard]] const std::optional<Nominal>& nominal() const { return nominal_; }
  [[nodiscard]] BranchRecord& branches() { return branches_; }
  [[nodiscard]] const JitRecord& jit() const { return jit_; }
  // One that starts from what this one knows, has run no nominal case, and keeps to one autotune
  // configuration.
  [[nodiscard]] Scheduler for_configuration(std::uint32_t configuration) const;
  // Of running every block at these sizes.
  [[nodiscard]] double cost_of(const Sizes& sizes) const;

  [[nodiscard]] double share() const { return share_; }
  [[nodiscard]] bool passed(Domain domain) const { return evidence_.passed(domain); }
  [[nodiscard]] bool has_large_only_kernel() const { return evidence_.has_large_only_kernel(); }
  // At a round size of some length, other than the nominal one.
  [[nodiscard]] bool holds_elsewhere() const { return holds_elsewhere_; }
  [[nodiscard]] const std::optional<Sizes>& largest_compared() const { return largest_compared_; }

 private:
  [[nodiscard]] std::optional<Case> draw(Domain domain, Step step, std::uint64_t ordinal) const;
  void learn(const Case& c, const Aim& aim, const Judgement& judgement);
  void learn_branching_sizes(const Case& c, const Judgement& judgement);

  CaseSpace space_;
  std::uint64_t seed_;
  double share_;
  bool full_;
  CostModel costs_;
  Evidence evidence_;
  BranchRecord branches_;
  JitRecord jit_;
  double spent_ = 0;  // On the domains' own cases.
  std::optional<Sizes> largest_compared_;

  // What `shapes` and `nominal` have shown.
  bool faulted_ = false;
  bool refused_ = false;
  bool holds_elsewhere_ = false;
  std::vector<Sizes> sound_sizes_;
  std::multimap<std::size_t, Sizes> by_branches_;  // The few small cases that took the most.
  std::optional<Nominal> nominal_;
};

}  // namespace warpcheck::properties
