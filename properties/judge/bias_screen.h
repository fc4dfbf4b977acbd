// Tells cheaply whether an output may lean one way, so that Answers::bias is seldom asked.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string_view>
#include <vector>

#include "reference/expected.h"
#include "runner/tensors/element_type.h"

namespace warpcheck::properties {

// The variant of such a wrong value.
inline constexpr std::string_view biased = "biased";

class BiasScreen {
 public:
  BiasScreen(reference::Index count, runner::ElementType type) : values_(count), type_(type) {}

  void add(reference::Index index, double value, const reference::Expected& expected) {
    values_[index] = value;
    ++added_;
    const std::optional<reference::Bounded> bound = expected.bounded();
    if (!bound || !(bound->error > 0 && bound->error < std::abs(bound->value))) return;
    const double sharpness = std::abs(bound->value) / bound->error;
    const double error = (value / bound->value - 1) * sharpness;  // As a share of the tolerance.
    if (std::abs(error) > std::abs(worst_)) std::tie(worst_, telling_) = std::pair(error, index);
    errors_ += error * sharpness;
    tolerances_ += sharpness;
    weights_ += sharpness * sharpness;
  }

  // Every element was added, and their mean error passes limits that are below those of the real test.
  [[nodiscard]] bool leans() const {
    const double roundoff = size_of(type_) <= 2 ? std::ldexp(1, -runner::digits_of(type_)) : 0;
    return added_ == values_.size() && added_ >= 24 && !runner::is_integer(type_) &&
           std::abs(errors_) > std::max(0.15 * tolerances_, 1.9 * roundoff * weights_);
  }

  [[nodiscard]] std::span<const double> values() const { return values_; }
  // The element that is nearest to the edge of its tolerance.
  [[nodiscard]] reference::Index telling() const { return telling_; }

 private:
  std::vector<double> values_;
  runner::ElementType type_;
  std::size_t added_ = 0;
  // Sums, weighted by the square of each value over its tolerance. The first two are of relative sizes.
  double errors_ = 0;
  double tolerances_ = 0;
  double weights_ = 0;
  double worst_ = 0;
  reference::Index telling_ = 0;
};

}  // namespace warpcheck::properties
