// Arithmetic on unevaluated sums of two doubles: about 104 bits, with the exponent range of one double.
#pragma once

#include <cmath>

#include "reference/format.h"

namespace warpcheck::reference {

class Compensated {
 public:
  // Implicit, so that a formula reads the same in every tier.
  Compensated(double value = 0) : high_(value) {}

  explicit operator double() const { return high_; }
  explicit operator Wide() const { return Wide{high_} + low_; }

  Compensated operator-() const { return {-high_, -low_}; }

  friend Compensated operator+(Compensated x, Compensated y) {
    const Compensated sum = exact_sum(x.high_, y.high_);
    return exact_sum(sum.high_, sum.low_ + (x.low_ + y.low_));
  }

  friend Compensated operator-(Compensated x, Compensated y) { return x + -y; }

  friend Compensated operator*(Compensated x, Compensated y) {
    const double high = x.high_ * y.high_;
    return {high, std::fma(x.high_, y.high_, -high) + (x.high_ * y.low_ + x.low_ * y.high_)};
  }

  friend Compensated operator/(Compensated x, double divisor) {
    const double quotient = x.high_ / divisor;
    return exact_sum(quotient, (x - Compensated(quotient) * divisor).high_ / divisor);
  }

  // One Newton step from the root of the high part.
  friend Compensated sqrt(Compensated x) {
    const double root = std::sqrt(x.high_);
    if (root == 0) return 0;
    return exact_sum(root, (x - Compensated(root) * root).high_ / (2 * root));
  }

 private:
  Compensated(double high, double low) : high_(high), low_(low) {}

  // Knuth's two-sum.
  static Compensated exact_sum(double x, double y) {
    const double sum = x + y;
    const double from_y = sum - x;
    return {sum, (x - (sum - from_y)) + (y - from_y)};
  }

  double high_;
  double low_ = 0;
};

}  // namespace warpcheck::reference
