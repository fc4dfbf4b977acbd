// Cases that hold a constant which the code compares floats with. No drawn value would ever equal it.
#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>

#include "fuzz/tracer.h"

namespace warpcheck::fuzz {

// Several threads may use it. Its cases are in the `values` domain.
class Constants {
 public:
  void observe(const properties::Case& c, const Trial& trial);
  // Each new constant in each scalar and each input of the case that showed it.
  std::optional<properties::Case> next();
  [[nodiscard]] bool any() const;
  // `c` with some known constant, or a neighbour of it, in some place: a value may matter only at some sizes.
  std::optional<properties::Case> plant(properties::Case c, std::uint64_t seed) const;

 private:
  struct Site {
    RealComparison last;
    int constants = 0;
  };

  void observe(const properties::Case& c, const RealComparison& now);

  mutable std::mutex mutex_;  // Guards what follows.
  std::unordered_map<std::uint32_t, Site> sites_;
  std::set<std::pair<std::uint32_t, double>> offered_;
  std::vector<double> known_;
  std::deque<properties::Case> waiting_;
};

}  // namespace warpcheck::fuzz
