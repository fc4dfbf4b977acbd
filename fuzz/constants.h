// Cases that hold a constant which the code compares floats with. No drawn value would ever equal it.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>

#include "fuzz/tracer.h"

namespace warpcheck::fuzz {

class Constants {
 public:
  void observe(const properties::Case& c, std::span<const RealComparison> comparisons);
  // In the `values` domain.
  std::optional<properties::Case> next();

 private:
  struct Site {
    RealComparison last;
    int constants = 0;
  };

  void offer(const properties::Case& c, double constant);

  std::unordered_map<std::uint32_t, Site> sites_;
  std::set<std::pair<std::uint32_t, double>> offered_;
  std::deque<properties::Case> waiting_;
};

}  // namespace warpcheck::fuzz
