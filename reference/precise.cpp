#include "reference/precise.h"

#include <algorithm>
#include <boost/multiprecision/cpp_bin_float.hpp>
#include <cmath>

namespace warpcheck::reference {

namespace mp = boost::multiprecision;
using Float = mp::number<mp::cpp_bin_float<256, mp::digit_base_2>, mp::et_off>;

struct Precise::Number {
  Float value;
};

Precise::Precise(const Number& number) : number_(std::make_shared<Number>(number)) {}

Precise::Precise(double value) : Precise(Number{Float(value)}) {}

Precise Precise::integer(Index value) { return Precise(Number{Float(value)}); }

double Precise::rounded(Precision precision) const {
  const Float& value = number_->value;
  if (value == 0) return 0;
  const Format format = format_of(precision);
  const int last_place = std::max<int>(ilogb(value), std::ilogb(format.min_normal)) - (format.digits - 1);
  const Float units = ldexp(abs(value), -last_place);
  auto whole = floor(units).convert_to<Index>();
  const Float rest = units - Float(whole);
  if (rest > 0.5 || (rest == 0.5 && whole % 2 == 1)) ++whole;
  const double magnitude = round_to(precision, std::ldexp(static_cast<double>(whole), last_place));
  return value < 0 ? -magnitude : magnitude;
}

Precise::operator Wide() const { return number_->value.convert_to<Wide>(); }

Precise operator+(const Precise& x, const Precise& y) {
  return Precise(Precise::Number{x.number_->value + y.number_->value});
}

Precise operator-(const Precise& x, const Precise& y) {
  return Precise(Precise::Number{x.number_->value - y.number_->value});
}

Precise operator*(const Precise& x, const Precise& y) {
  return Precise(Precise::Number{x.number_->value * y.number_->value});
}

Precise operator/(const Precise& x, const Precise& y) {
  return Precise(Precise::Number{x.number_->value / y.number_->value});
}

// Boost finds a root one bit at a time. Newton's steps for its reciprocal only multiply, and the spare digits
// make the root of a perfect square exact.
Precise sqrt(const Precise& x) {
  using Longer = mp::number<mp::cpp_bin_float<320, mp::digit_base_2>, mp::et_off>;
  const Float& value = x.number_->value;
  if (value <= 0) return Precise(Precise::Number{sqrt(value)});
  const int half = ilogb(value) / 2;
  const Longer scaled = ldexp(Longer(value), -2 * half);
  Longer reciprocal = 1 / std::sqrt(scaled.convert_to<double>());
  for (int bits = 50; bits < 320; bits = 2 * bits - 1)
    reciprocal += ldexp(reciprocal * (1 - scaled * reciprocal * reciprocal), -1);
  return Precise(Precise::Number{ldexp(Float(scaled * reciprocal), half)});
}

Precise floor(const Precise& x) { return Precise(Precise::Number{floor(x.number_->value)}); }

}  // namespace warpcheck::reference
