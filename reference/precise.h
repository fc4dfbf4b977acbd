// Finite numbers of 256 bits with an exponent that never runs out, from Boost.Multiprecision.
#pragma once

#include <memory>

#include "reference/format.h"
#include "reference/inputs.h"

namespace warpcheck::reference {

class Precise {
 public:
  // Implicit, so that a formula reads the same in every tier.
  Precise(double value = 0);
  static Precise integer(Index value);

  // To nearest, ties to even, as IEEE 754 has it: through the subnormals to a signed zero, or to an infinity.
  [[nodiscard]] double rounded(Precision precision) const;
  explicit operator double() const { return rounded(Precision::float64); }
  explicit operator Wide() const;

  friend Precise operator+(const Precise& x, const Precise& y);
  friend Precise operator-(const Precise& x, const Precise& y);
  friend Precise operator*(const Precise& x, const Precise& y);
  friend Precise operator/(const Precise& x, const Precise& y);
  friend Precise sqrt(const Precise& x);
  friend Precise floor(const Precise& x);

 private:
  // Hidden, so that Boost's headers are compiled once.
  struct Number;

  explicit Precise(const Number& number);

  std::shared_ptr<const Number> number_;
};

}  // namespace warpcheck::reference
