// The set of values that an honest implementation may give for one output element.
#pragma once

#include <cmath>
#include <limits>
#include <optional>
#include <string>

#include "reference/inputs.h"

namespace warpcheck::reference {

// An exact value, as the unevaluated sum of two doubles, with the error that an implementation may have.
struct Bounded {
  double value = 0;
  double low = 0;
  double error = 0;
};

class Expected {
 public:
  // This value and no other. The sign of a zero counts; any NaN matches any NaN.
  static Expected exactly(double value, Precision precision = Precision::float64);
  // Any number inside the bound. `tree_error` is the bound that pairwise summation would have.
  static Expected within(Bounded bounded, double tree_error = std::numeric_limits<double>::infinity());
  // Any number from `lowest` to `highest`, of which `value` is the one to show.
  static Expected between(double lowest, double value, double highest, double tree_error);
  // Where the definition or the format leaves the result open.
  static Expected anything();
  // The same, and it need not be written at all.
  static Expected unwritten();
  static Expected zero_of_either_sign() { return within({}); }

  // Also accepts `special`, which is NaN or an infinity.
  Expected& or_else(double special);
  // Also accepts numbers down to `amount` below the bound.
  Expected& or_lower_by(double amount);
  // Also accepts what a value below `least_normal` becomes if it is flushed to zero.
  Expected& or_flushed(double least_normal);
  Expected& never_negative();
  // Names an answer, besides zero, that takes no work to give.
  Expected& with_trivial_answer(double answer);
  Expected& widened_for_overflow();

  [[nodiscard]] bool accepts(double actual) const;
  [[nodiscard]] bool accepts_unwritten() const { return unwritten_; }
  // Whether accepting a value says anything: the set excludes the operator's trivial answers (zeros, the
  // margin), and was not widened for a possible overflow.
  [[nodiscard]] bool informative() const;
  // Accepted, yet off by 1,000 times the bound of a tree sum: the mark of a stalled accumulator.
  [[nodiscard]] bool inaccurate(double actual) const;
  // The one value to show as right; NaN or infinite where that is the answer.
  [[nodiscard]] double value() const { return bounded_.value; }
  // The value and its bound, where the set holds finite numbers only.
  [[nodiscard]] std::optional<Bounded> bounded() const;
  // "1.5 ± 2.4e-07", "exactly -0", "NaN", "1.5 ± 2.4e-07 or NaN".
  [[nodiscard]] std::string describe() const;

 private:
  static constexpr double kInaccurateFactor = 1000;

  Expected() = default;

  [[nodiscard]] double deviation(double actual) const { return (actual - bounded_.value) - bounded_.low; }
  [[nodiscard]] std::string describe_numbers() const;

  Bounded bounded_;
  double tree_error_ = std::numeric_limits<double>::infinity();
  double lower_by_ = 0;
  double trivial_ = 0;
  Precision precision_ = Precision::float64;
  bool bit_exact_ = false;
  bool never_negative_ = false;
  bool widened_ = false;
  bool unwritten_ = false;
  bool nan_ = false;
  bool plus_infinity_ = false;
  bool minus_infinity_ = false;
};

// These run for every element of every case.

inline Expected Expected::exactly(double value, Precision precision) {
  Expected expected;
  expected.bounded_.value = value;
  expected.precision_ = precision;
  expected.bit_exact_ = true;
  if (!std::isfinite(value)) expected.or_else(value);
  return expected;
}

inline Expected Expected::within(Bounded bounded, double tree_error) {
  Expected expected;
  expected.bounded_ = bounded;
  expected.tree_error_ = tree_error;
  return expected;
}

inline bool Expected::accepts(double actual) const {
  if (std::isnan(actual)) return nan_;
  if (std::isinf(actual)) return actual > 0 ? plus_infinity_ : minus_infinity_;
  if (bit_exact_) return actual == value() && std::signbit(actual) == std::signbit(value());
  if (never_negative_ && actual < 0) return false;
  const double off = deviation(actual);
  return off <= bounded_.error && -off <= bounded_.error + lower_by_;
}

inline bool Expected::informative() const {
  if (bit_exact_) return !widened_ && value() != 0 && value() != trivial_;
  return !widened_ && !accepts(0.0) && !accepts(trivial_);
}

inline bool Expected::inaccurate(double actual) const {
  return !widened_ && std::isfinite(actual) &&
         std::abs(deviation(actual)) > kInaccurateFactor * tree_error_ && accepts(actual);
}

// The shortest text that reads back as `value` in that precision; "NaN", "Inf" and "-Inf" for those.
std::string show(double value, Precision precision);

}  // namespace warpcheck::reference
