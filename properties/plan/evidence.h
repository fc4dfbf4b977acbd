// What the cases so far have shown: which domains passed, and which sizes launch which kernels.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "properties/judge/judge.h"

namespace warpcheck::properties {

class Evidence {
 public:
  enum class Origin : std::uint8_t { domain, pairwise };

  // The calls that launch one set of kernels.
  struct Path {
    std::multimap<double, Sizes> by_cost;  // From `shapes`.
    std::uint64_t plain_cases = 0;
    std::uint64_t awkward_cases = 0;
  };
  using Paths = std::map<std::vector<std::uint64_t>, Path>;

  // A grid that stays the same while the arrays grow, so that its threads take more and more turns.
  struct CappedGrid {
    double threads = 0;
    Sizes sizes;  // Of the largest call that had it.
  };

  struct Witness {
    Sizes sizes;
    double cost = 0;
  };

  void learn(const Case& c, const Judgement& judgement, Origin origin = Origin::domain);
  // Until a case shows otherwise.
  void assume_passed(Domain domain) { passed_.try_emplace(domain, true); }

  // With no fault and no refusal.
  [[nodiscard]] bool passed(Domain domain) const { return passed_.contains(domain) && passed_.at(domain); }
  [[nodiscard]] const Paths& paths() const { return paths_; }
  // Some kernel was launched only where blocks were skipped.
  [[nodiscard]] bool has_large_only_kernel() const;
  [[nodiscard]] std::optional<CappedGrid> capped_grid() const;
  // False once a sample of the nominal call has given no value to compare.
  [[nodiscard]] bool samples_give_values() const { return samples_give_values_; }
  // The cheapest case that launched the nominal call's kernels, finished its short launches and gave values.
  [[nodiscard]] const std::optional<Witness>& finishing_witness() const { return finishing_witness_; }

 private:
  // The calls with the most blocks.
  struct Widest {
    std::uint64_t blocks = 0;
    CappedGrid grid;
    double least_elements = reference::kInfinity;  // Of their largest arrays.
    double most_elements = 0;
  };

  void learn_nominal(const Case& c, const Judgement& judgement);
  void learn_grid(const Case& c, const executor::CallStatistics& statistics);

  std::map<Domain, bool> passed_;
  Paths paths_;
  std::set<std::uint64_t> run_whole_;  // Kernels.
  std::set<std::uint64_t> run_sampled_;
  Widest widest_;
  std::vector<std::uint64_t> nominal_kernels_;
  std::optional<Witness> finishing_witness_;
  bool samples_give_values_ = true;
};

}  // namespace warpcheck::properties
