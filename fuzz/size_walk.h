// Every size in turn, from 1 up. It finds a fault at one size to which no comparison points.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "properties/scope.h"

namespace warpcheck::fuzz {

// For each precision there is a lane along each axis, with the other sizes tiny, and with two or more axes a
// lane through every pair of the first two. The lanes share the cost evenly.
class SizeWalk {
 public:
  struct Step {
    std::size_t lane = 0;
    properties::Precision precision = properties::Precision::float32;
    properties::Sizes sizes;  // Not always valid.
    bool near = true;         // A length of some thousands at most, or a pair of some hundreds.
  };

  explicit SizeWalk(const std::vector<properties::Scope>& scopes);

  // None if the operator has no size to vary.
  std::optional<Step> next();
  void charge(std::size_t lane, double cost) { lanes_[lane].spent += cost; }

 private:
  struct Lane {
    properties::Scope scope;
    std::optional<std::size_t> axis;  // Into Scope::axes. Empty for pairs.
    properties::Index taken = 0;
    double spent = 0;
  };

  std::vector<Lane> lanes_;
};

}  // namespace warpcheck::fuzz
