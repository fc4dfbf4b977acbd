// The limits of the floating-point formats that a call may have.
#pragma once

#include <limits>

#include "reference/inputs.h"

namespace warpcheck::reference {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// Magnitudes and bounds are worked out in a type in which a product of doubles cannot overflow.
using Wide = long double;
static_assert(std::numeric_limits<Wide>::max_exponent >= 4 * std::numeric_limits<double>::max_exponent);

struct Format {
  int digits;       // Of the significand, in bits.
  double roundoff;  // u: the largest relative error of one rounding.
  double min_normal;
  double max;
};

template <typename T, typename Limits = std::numeric_limits<T>>
inline constexpr Format kFormat{Limits::digits, Limits::epsilon() / 2, Limits::min(), Limits::max()};

constexpr Format format_of(Precision precision) {
  return precision == Precision::float32 ? kFormat<float> : kFormat<double>;
}

inline double round_to(Precision precision, double value) {
  return precision == Precision::float32 ? static_cast<float>(value) : value;
}

}  // namespace warpcheck::reference
