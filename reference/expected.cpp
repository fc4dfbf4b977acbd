#include "reference/expected.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reference/format.h"

namespace warpcheck::reference {
namespace {

// With the digits that the error leaves meaningful, and two more.
std::string show_beside(double value, double error) {
  if (value == 0) return "0";
  const double digits = std::ceil(std::log10(std::abs(value)) - std::log10(error)) + 2;
  return fmt::format("{:.{}g}", value, static_cast<int>(std::clamp(digits, 3.0, 17.0)));
}

}  // namespace

Expected Expected::between(double lowest, double value, double highest, double tree_error) {
  return within({.value = value, .error = highest - value}, tree_error)
      .or_lower_by((value - lowest) - (highest - value));
}

Expected Expected::anything() {
  return within({.error = kInfinity})
      .or_else(kNan)
      .or_else(kInfinity)
      .or_else(-kInfinity)
      .widened_for_overflow();
}

Expected Expected::unwritten() {
  Expected expected = anything();
  expected.unwritten_ = true;
  return expected;
}

Expected& Expected::or_flushed(double least_normal) {
  // A value that rounds up to the least normal number may be flushed first.
  if (!(std::abs(value()) - bounded_.error <= least_normal)) return *this;
  bit_exact_ = false;
  bounded_.error += least_normal;
  tree_error_ += least_normal;
  return *this;
}

Expected& Expected::or_else(double special) {
  if (std::isnan(special)) {
    nan_ = true;
  } else {
    (special > 0 ? plus_infinity_ : minus_infinity_) = true;
  }
  return *this;
}

Expected& Expected::or_lower_by(double amount) {
  lower_by_ = amount;
  return *this;
}

Expected& Expected::never_negative() {
  never_negative_ = true;
  return *this;
}

Expected& Expected::with_trivial_answer(double answer) {
  trivial_ = answer;
  return *this;
}

Expected& Expected::widened_for_overflow() {
  widened_ = true;
  return *this;
}

std::optional<Bounded> Expected::bounded() const {
  if (widened_ || nan_ || plus_infinity_ || minus_infinity_) return std::nullopt;
  return bounded_;
}

std::string Expected::describe_numbers() const {
  if (bit_exact_ || (bounded_.error == 0 && lower_by_ == 0)) return "exactly " + show(value(), precision_);
  if (std::isinf(bounded_.error)) return "any number";
  if (lower_by_ != 0) {
    const double least = value() - bounded_.error - lower_by_;
    return fmt::format("from {:.9g} to {:.9g}", never_negative_ ? std::max(least, 0.0) : least,
                       value() + bounded_.error);
  }
  const bool cut = never_negative_ && bounded_.error > value();
  return fmt::format("{} ± {:.2g}{}", show_beside(value(), bounded_.error), bounded_.error,
                     cut ? " (not below 0)" : "");
}

std::string Expected::describe() const {
  std::string text = std::isfinite(value()) ? describe_numbers() : "";
  const auto add = [&text](bool accepted, const char* name) {
    if (accepted) text += (text.empty() ? "" : " or ") + std::string(name);
  };
  add(plus_infinity_, "Inf");
  add(minus_infinity_, "-Inf");
  add(nan_, "NaN");
  return text;
}

std::string show(double value, Precision precision) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Inf" : "-Inf";
  const auto narrow = static_cast<float>(value);
  return precision == Precision::float32 && narrow == value ? fmt::format("{}", narrow)
                                                            : fmt::format("{}", value);
}

}  // namespace warpcheck::reference
