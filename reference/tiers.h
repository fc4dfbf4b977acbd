// Runs one formula in the arithmetic of a tier, and turns its value and bound into an expectation.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "reference/compensated.h"
#include "reference/expected.h"
#include "reference/format.h"
#include "reference/operator.h"
#include "reference/precise.h"

namespace warpcheck::reference {

// The error of one operation in `Real`, relative to the magnitude of its operands.
template <typename Real>
inline constexpr double kOwnRoundoff = 0x1p-250;
template <>
inline constexpr double kOwnRoundoff<double> = 0x1p-53;
template <>
inline constexpr double kOwnRoundoff<Compensated> = 0x1p-100;

// The type for magnitudes and bounds beside `Real`. A fast tier that overflows it gives way to the precise
// one.
template <typename Real>
using Magnitude = std::conditional_t<std::is_same_v<Real, Precise>, Wide, double>;

// The u to put into a bound. The reference evaluates the same formula as the implementation, so the same
// bound covers its own error. The last factor covers products of a few roundings, and the rounding of the
// bound.
template <typename Real>
constexpr double roundoff_for(Precision precision) {
  return (format_of(precision).roundoff + kOwnRoundoff<Real>)*(1 + 0x1p-12);
}

// `formula` takes a zero of the type to compute in, and gives nothing if that type overflowed. A double holds
// any product of two floats exactly, so only float64 needs compensation.
template <typename Formula>
Expected evaluate(Tier tier, Precision precision, const Formula& formula) {
  std::optional<Expected> expected;
  if (tier == Tier::fast) expected = precision == Precision::float32 ? formula(0.0) : formula(Compensated());
  return expected ? *expected : formula(Precise()).value();
}

// The numbers of `precision` within `error` of `value`; an infinity if all of them lie beyond its range.
template <typename Real>
Expected near(const Real& value, Wide error, Wide tree_error, Precision precision) {
  const double max = format_of(precision).max;
  const auto high = static_cast<double>(value);
  if (std::abs(high) <= max) {
    return Expected::within({high, static_cast<double>(value - high), static_cast<double>(error)},
                            static_cast<double>(tree_error));
  }
  const Wide reach = error - (std::abs(static_cast<Wide>(value)) - max);
  if (reach < 0) return Expected::exactly(std::copysign(kInfinity, high));
  return Expected::within({std::copysign(max, high), 0, static_cast<double>(reach)});
}

// The additions that one of `terms` terms passes through in a pairwise sum.
inline int tree_depth(Index terms) {
  return terms <= 1 ? 0 : static_cast<int>(std::bit_width(static_cast<std::uint64_t>(terms - 1)));
}

}  // namespace warpcheck::reference
