// Glances at every size in turn, and picks those at which the code takes a way that it has not taken before.
//
// A glance runs a little of the first and the last block and judges nothing, so it costs the same at any
// size. It finds a condition on the sizes that no solver could undo, such as a hash, wherever the code tests
// for it.
#pragma once

#include <map>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "fuzz/size_walk.h"
#include "fuzz/tracer.h"

namespace warpcheck::fuzz {

// Several threads may use it.
class Survey {
 public:
  explicit Survey(const std::vector<properties::Scope>& scopes);

  std::optional<SizeWalk::Step> next_step();
  // `glance` has no features if the step's sizes are invalid. Returns what the step should count as having
  // cost, which is more once the sizes are past those that people write into their code.
  double observe(const SizeWalk::Step& step, const Glance& glance);

  // Sizes that deserve a whole case, those with the most unusual features first.
  std::optional<SizeWalk::Step> next_sight();
  [[nodiscard]] std::uint64_t glances() const;

 private:
  const properties::Precision main_precision_;

  mutable std::mutex mutex_;  // Guards what follows.
  SizeWalk walk_;
  std::uint64_t glances_ = 0;
  std::unordered_map<Feature, std::uint64_t> counts_;
  std::unordered_set<std::uint64_t> paths_;       // Hashes of whole sets of features.
  std::multimap<double, SizeWalk::Step> sights_;  // By how surprising they were.
};

}  // namespace warpcheck::fuzz
