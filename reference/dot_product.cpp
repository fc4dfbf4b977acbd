#include "reference/dot_product.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <tuple>
#include <type_traits>

#include "reference/tiers.h"

namespace warpcheck::reference {
namespace {

// In units of u: what a product loses when its operands are split into TF32 or bfloat16 pieces.
constexpr int kSplitRoundings = 32;
// And what it loses when both are cut to TF32's eleven digits.
constexpr int kTf32Roundings = 2 << 14;
// Pieces that were rounded up make larger products than their operands do, and so overflow sooner.
constexpr double kSplitGrowth = 1 + 0x1p-5;
// The smallest bfloat16. Pieces cannot hold the part of an operand that lies below it.
constexpr double kSplitQuantum = 0x1p-133;

template <typename Real>
struct Terms {
  Real sum = 0;          // Of the products of finite operands,
  Wide magnitude = 0;    // of their absolute values,
  Wide operands = 0;     // and of |a| + |b| where the product is not zero.
  double nonfinite = 0;  // The sum of the other products: zero if there are none.
};

using Four [[gnu::vector_size(4 * sizeof(double))]] = double;

// Four sums side by side. With `Compensated`, what each product and addition rounds away is summed apart.
template <typename Real>
struct Lanes {
  void add(const double* a, const double* b) {
    const Four x{a[0], a[1], a[2], a[3]};
    const Four y{b[0], b[1], b[2], b[3]};
    const Four product = x * y;
    const Four sum = high + product;
    if constexpr (std::is_same_v<Real, Compensated>) {
      const auto lost = [&](int n) { return std::fma(x[n], y[n], -product[n]); };
      const Four from_product = sum - high;
      low += ((high - (sum - from_product)) + (product - from_product)) +
             Four{lost(0), lost(1), lost(2), lost(3)};
    }
    high = sum;
    magnitude += absolute(product);
    operands += product == 0 ? Four{} : absolute(x) + absolute(y);
  }

  void add_to(Terms<Real>& terms) const {
    for (int n = 0; n < 4; ++n) terms.sum = terms.sum + (Real(high[n]) + low[n]);
    terms.magnitude += (magnitude[0] + magnitude[1]) + (magnitude[2] + magnitude[3]);
    terms.operands += (operands[0] + operands[1]) + (operands[2] + operands[3]);
  }

  static Four absolute(Four x) {
    return Four{std::abs(x[0]), std::abs(x[1]), std::abs(x[2]), std::abs(x[3])};
  }

  Four high{};
  Four low{};
  Four magnitude{};
  Four operands{};
};

// It knows nothing of Inf and NaN, which show in the magnitude.
template <typename Real>
Terms<Real> gather_finite(std::span<const double> a, std::span<const double> b) {
  // The m lows of a lane are summed with an error of m^2 2^-106 of its magnitude. Up to m = 128 that is well
  // within the 2^-100 that kOwnRoundoff allows for each of the 4 m terms.
  constexpr std::size_t kBlock = 4 * 128;
  Terms<Real> terms;
  for (std::size_t k = 0; k < a.size();) {
    Lanes<Real> lanes;
    const std::size_t end = std::min(k + kBlock, a.size());
    for (; k + 4 <= end; k += 4) lanes.add(&a[k], &b[k]);
    if (k < end) {
      std::array<double, 4> x{};
      std::array<double, 4> y{};
      for (std::size_t n = 0; k < end; ++n, ++k) std::tie(x[n], y[n]) = std::pair(a[k], b[k]);
      lanes.add(x.data(), y.data());
    }
    lanes.add_to(terms);
  }
  return terms;
}

#ifdef __x86_64__
template <typename Real>
[[gnu::target("avx2,fma"), gnu::flatten]] Terms<Real> gather_with_avx2(std::span<const double> a,
                                                                       std::span<const double> b) {
  return gather_finite<Real>(a, b);
}
#endif

template <typename Real>
Terms<Real> gather_quickly(std::span<const double> a, std::span<const double> b) {
#ifdef __x86_64__
  static const bool usable = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                             std::getenv("WARPCHECK_NO_AVX2") == nullptr;
  if (usable) return gather_with_avx2<Real>(a, b);
#endif
  return gather_finite<Real>(a, b);
}

template <typename Real>
Terms<Real> gather(std::span<const double> a, std::span<const double> b) {
  if constexpr (!std::is_same_v<Real, Precise>) {
    constexpr std::size_t kLong = 32;
    if (a.size() >= kLong) {
      const Terms<Real> terms = gather_quickly<Real>(a, b);
      if (std::isfinite(terms.magnitude)) return terms;
    }
  }
  using Size = Magnitude<Real>;
  Real sum = 0;
  Size magnitude = 0;
  Size operands = 0;
  double nonfinite = 0;
  for (std::size_t k = 0; k < a.size(); ++k) {
    const Size size = std::abs(Size{a[k]} * b[k]);
    if (!std::isfinite(size) && !(std::isfinite(a[k]) && std::isfinite(b[k]))) {
      nonfinite += a[k] * b[k];
      continue;
    }
    sum = sum + Real(a[k]) * Real(b[k]);
    magnitude += size;
    operands += size == 0 ? 0 : std::abs(a[k]) + std::abs(b[k]);
  }
  return {sum, magnitude, operands, nonfinite};
}

// Integers that one bfloat16 holds, so that no split of them leaves a remainder.
bool small_integers(std::span<const double> values) {
  return std::ranges::all_of(values, [](double x) { return std::abs(x) <= 256 && x == static_cast<int>(x); });
}

template <typename Real>
std::optional<Expected> in_any_order(std::span<const double> a, std::span<const double> b,
                                     Precision precision, int operand_roundings) {
  const Format format = format_of(precision);
  const Terms<Real> terms = gather<Real>(a, b);
  if (!std::is_same_v<Real, Precise> && terms.magnitude > kFormat<double>.max / 4) return std::nullopt;

  const Index count = std::ssize(a);
  const Wide per_rounding = roundoff_for<Real>(precision) * terms.magnitude;
  // Every product and every sum may flush to zero, as atomicAdd does in global memory.
  const Wide underflow = Wide{format.min_normal} * (4 * count) +
                         (precision == Precision::float32 ? kSplitQuantum * terms.operands : 0);
  const Wide error = (count + kSplitRoundings + operand_roundings) * per_rounding + underflow;
  const bool may_overflow = terms.magnitude * kSplitGrowth + error > format.max;

  if (std::isnan(terms.nonfinite)) return Expected::exactly(kNan);
  if (terms.nonfinite != 0) {
    Expected infinite = Expected::exactly(terms.nonfinite);
    return may_overflow ? infinite.or_else(kNan).widened_for_overflow() : infinite;
  }
  if (terms.magnitude * format.roundoff < 1 && small_integers(a) && small_integers(b)) {
    return Expected::within({static_cast<double>(terms.sum)});
  }
  Expected expected = near(terms.sum, error,
                           (tree_depth(count) + 1 + operand_roundings) * per_rounding + underflow, precision);
  if (may_overflow) expected.or_else(kInfinity).or_else(-kInfinity).or_else(kNan).widened_for_overflow();
  return expected;
}

}  // namespace

Expected dot_product(std::span<const double> a, std::span<const double> b, Precision precision, Tier tier,
                     Allowances allowances) {
  const int operand_roundings = allowances.tf32 && precision == Precision::float32 ? kTf32Roundings : 0;
  return evaluate(tier, precision, [&]<typename Real>(const Real&) {
    return in_any_order<Real>(a, b, precision, operand_roundings);
  });
}

}  // namespace warpcheck::reference
