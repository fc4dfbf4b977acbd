// The set of values that an honest implementation may give for one output element.
#pragma once

#include <optional>
#include <string>

namespace warpcheck::reference {

// An exact value, as the unevaluated sum of two doubles, with the error that an implementation may have.
struct Bounded {
  double value = 0;
  double low = 0;
  double error = 0;
};

class Expected {
 public:
  [[nodiscard]] bool accepts(double actual) const;
  // Whether accepting a value says anything: the set excludes the operator's trivial answers (zeros, the
  // margin), and was not widened for a possible overflow.
  [[nodiscard]] bool informative() const;
  // Accepted, yet off by 1,000 times the bound of a tree sum: the mark of a stalled accumulator.
  [[nodiscard]] bool inaccurate(double actual) const;
  // The one value to show as right; NaN or infinite where that is the answer.
  [[nodiscard]] double value() const;
  // "1.5 ± 2.4e-07", "exactly -0", "NaN", "1.5 ± 2.4e-07 or NaN".
  [[nodiscard]] std::string describe() const;
};

}  // namespace warpcheck::reference
