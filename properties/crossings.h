// Cases that vary two things at once, for code that no single domain reaches: a kernel that only some sizes
// launch meets awkward values, and huge arrays meet odd shapes and pointers. Each thing must first have
// passed alone, so that a fault is not blamed on the wrong domain.
#pragma once

#include <map>
#include <set>

#include "properties/choices.h"
#include "properties/judge.h"
#include "properties/scope.h"

namespace warpcheck::properties {

class Crossings {
 public:
  // `scope` must outlive it. `share` scales the number of cases.
  Crossings(const Scope& scope, std::uint64_t seed, double share)
      : scope_(scope), seed_(seed), share_(share) {}

  void learn(const Case& c, const Judgement& judgement);
  // The cases to run once the domain's own have.
  [[nodiscard]] std::vector<Case> after(Domain domain) const;
  // Some kernel was launched only where blocks were skipped.
  [[nodiscard]] bool has_large_only_kernel() const;

 private:
  using Cases = std::vector<Case>;

  // The calls that launch one set of kernels.
  struct Path {
    std::multimap<double, Sizes> by_cost;  // From `shapes`.
    std::uint64_t awkward_cases = 0;
  };

  [[nodiscard]] bool passed(Domain domain) const;
  [[nodiscard]] Choices choices(std::uint64_t ordinal) const;
  [[nodiscard]] Sizes nominal_less(Index amount) const;
  // Adds a case of that domain's generator at these sizes, and returns it. Null if they are no valid call.
  Case* add(Cases& cases, Domain domain, const Sizes& sizes) const;

  void add_values_on_rare_paths(Cases& cases) const;
  void add_ragged_near_nominal(Cases& cases) const;
  void add_unaligned_near_nominal(Cases& cases) const;
  void add_many_tiles(Cases& cases) const;
  void add_values_near_nominal(Cases& cases) const;
  void add_scalars_when_empty(Cases& cases) const;
  void add_narrow_huge(Cases& cases) const;
  void add_long_windows(Cases& cases) const;
  void add_unaligned_huge(Cases& cases) const;

  const Scope& scope_;
  std::uint64_t seed_;
  double share_;
  std::map<Domain, bool> passed_;  // With no refusal.
  std::map<std::vector<std::uint64_t>, Path> paths_;
  std::set<std::uint64_t> run_whole_;  // Kernels.
  std::set<std::uint64_t> run_sampled_;
};

}  // namespace warpcheck::properties
