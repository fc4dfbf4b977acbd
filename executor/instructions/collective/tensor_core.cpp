// A tensor core takes all the exact products of a row and a column together with the accumulator, aligns them
// to the greatest exponent, cuts each off some bits below it, and adds them. It truncates a float32 result.
#include "executor/instructions/collective/tensor_core.h"

#include <algorithm>
#include <cmath>

#include "executor/instructions/arithmetic/rounding.h"

namespace warpcheck::executor {
namespace {

using ptx::Type;
using std::int32_t;
using std::uint32_t;

constexpr int band = TileProduct::band;
constexpr int rows = TileProduct::rows;

using Floats [[gnu::vector_size(band * 4), gnu::may_alias]] = float;
using Ints [[gnu::vector_size(band * 4), gnu::may_alias]] = int32_t;
using Words [[gnu::vector_size(band * 4), gnu::may_alias]] = uint32_t;

// Within 2^±this, all that follows is exact in float32. Other values get an exponent that marks their sums
// for the slow way.
constexpr int tame = 50;
constexpr int exponent_of_zero = -1000;
constexpr int exponent_of_wild = 5000;

// In units of CallStatistics::cost.
constexpr std::uint64_t terms_per_cost = 48;
constexpr std::uint64_t slow_sum_cost = 6;

Floats as_floats(Words bits) { return std::bit_cast<Floats>(bits); }
Words bits_of(Floats values) { return std::bit_cast<Words>(values); }
Floats power_of_two(Ints exponents) { return std::bit_cast<Floats>((exponents + 127) << 23); }
Ints greater(Ints a, Ints b) { return a > b ? a : b; }

int least_exponent(Type type) {
  return type == Type::e4m3 ? -6 : type == Type::f16 || type == Type::e5m2 ? -14 : -126;
}

Floats from_halves(Words bits) {
  const Words size = (bits & 0x7FFF) << 13;
  const Words finite = bits_of(as_floats(size) * 0x1p112F);
  return as_floats(((bits & 0x7C00) == 0x7C00 ? size | 0x7F800000 : finite) | (bits & 0x8000) << 16);
}

Floats values_of(Words bits, Type type) {
  switch (type) {
    case Type::f16:
      return from_halves(bits);
    case Type::e5m2:
      return from_halves(bits << 8);
    case Type::e4m3:
      return as_floats(((bits & 0x7F) == 0x7F ? Words{} + 0x7FFFFFFF
                                              : bits_of(as_floats((bits & 0x7F) << 20) * 0x1p120F)) |
                       (bits & 0x80) << 24);
    case Type::bf16:
      return as_floats(bits << 16);
    case Type::tf32:
      return as_floats(bits & 0xFFFFE000);
    default:
      return as_floats(bits);
  }
}

Ints exponents_of(Floats values, int least, int limit) {
  const Ints own = greater(std::bit_cast<Ints>(bits_of(values) >> 23 & 0xFF) - 127, Ints{} + least);
  return values == 0                   ? Ints{} + exponent_of_zero
         : own > limit || own < -limit ? Ints{} + exponent_of_wild
                                       : own;
}

template <std::size_t Size>
struct Factor {
  Factor(const std::array<uint32_t, Size>& bits, int count, Type type, bool negated) {
    for (int at = 0; at < count; at += band) {
      const Floats some = values_of(*reinterpret_cast<const Words*>(&bits[at]), type);
      *reinterpret_cast<Floats*>(&values[at]) = negated ? -some : some;
      *reinterpret_cast<Ints*>(&exponents[at]) = exponents_of(some, least_exponent(type), tame);
    }
  }

  alignas(32) std::array<float, Size> values;
  alignas(32) std::array<int32_t, Size> exponents;
};

// The bits that count below the greatest exponent, and those of a float32 result's fraction.
struct Precision {
  int aligned;
  int kept;
};

Precision precision_of(Type factors) { return size_of(factors) == 1 ? Precision{13, 13} : Precision{25, 23}; }

// One element, whatever its values. `column` has a stride of one band.
uint32_t sum_slowly(const TileProduct& product, int row, const float* left, const float* column,
                    float accumulator) {
  const auto right = [&](int k) { return column[product.pick(row, k) * band]; };
  const auto scale_of = [](double value, Type type) {
    return value == 0
               ? 0
               : std::max(std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & 0x7FF0000000000000),
                          std::exp2(least_exponent(type)));
  };
  const Precision precision = precision_of(product.a_type);
  double scale = std::max(scale_of(accumulator, product.d_type), 0x1p-133);
  double sum = accumulator;
  for (int k = 0; k < product.depth(); ++k) {
    scale = std::max(scale, scale_of(left[k], product.a_type) * scale_of(right(k), product.b_type));
    sum += double{left[k]} * right(k);
  }
  if (std::isfinite(sum)) {
    const double to_units = (1 << precision.aligned) / scale;
    sum = std::trunc(accumulator * to_units);
    for (int k = 0; k < product.depth(); ++k) sum += std::trunc(double{left[k]} * right(k) * to_units);
    sum /= to_units;
  }
  uint32_t bits = 0;
  if (product.d_type == Type::f16) return bits = narrow(sum, Type::f16), bits == 0x8000 ? 0 : bits;
  const auto nearest = static_cast<float>(sum);
  if (std::isnan(nearest)) return to_word(canonical(nearest));
  bits = to_word(nearest) - (std::abs(nearest) > std::abs(sum) && std::abs(sum) < 0x1p128 ? 1 : 0);
  bits &= UINT32_MAX << (23 - precision.kept);
  return bits << 1 == 0 ? 0 : bits;
}

// `sizes` are rounded to odd, so that they can be rounded again.
Words to_halves(Floats sizes) {
  const Floats shift =
      as_floats(bits_of(sizes > 0x1p-14F ? sizes : Floats{} + 0x1p-14F) & 0x7F800000) * 0x1p13F;
  const Floats rounded = (sizes + shift) - shift;
  return rounded > 65504 ? Words{} + 0x7C00 : bits_of(rounded * 0x1p-112F) >> 13;
}

template <int Depth, bool Sparse>
std::uint64_t multiply_floats(TileProduct& product) {
  const int b_depth = Sparse ? product.sparse_depth : Depth;
  const Factor a(product.a, rows * Depth, product.a_type, product.negates);
  const Factor b(product.b, product.bands * b_depth * band, product.b_type, false);
  const Precision precision = precision_of(product.a_type);
  const Type type = product.d_type;
  std::uint64_t slow_sums = 0;
  for (int n = 0; n < product.bands; ++n) {
    const auto* right = reinterpret_cast<const Floats*>(&b.values[n * b_depth * band]);
    const auto* right_exponents = reinterpret_cast<const Ints*>(&b.exponents[n * b_depth * band]);
    for (int row = 0; row < rows; ++row) {
      Words& result = *reinterpret_cast<Words*>(&product.d[(n * rows + row) * band]);
      const float* left = &a.values[row * Depth];
      const auto pick = [&](int k) { return Sparse ? (*product.picks)[row][k] : k; };
      const Floats accumulator = values_of(result, product.c_type);
      Ints greatest = greater(exponents_of(accumulator, least_exponent(type), 2 * tame), Ints{} - 2 * tame);
#pragma GCC unroll 16
      for (int k = 0; k < Depth; ++k)
        greatest = greater(greatest, a.exponents[row * Depth + k] + right_exponents[pick(k)]);
      const Floats to_units = power_of_two(precision.aligned - greatest);
      const auto units_of = [&](Floats term) {
        return std::bit_cast<Words>(__builtin_convertvector(term * to_units, Ints));
      };
      Words units = units_of(accumulator);
#pragma GCC unroll 16
      for (int k = 0; k < Depth; ++k) units += units_of(left[k] * right[pick(k)]);

      const Words sign = units & 0x80000000;
      const auto size = std::bit_cast<Ints>(sign != 0 ? 0 - units : units);
      Floats cut = __builtin_convertvector(size, Floats);
      const Ints back = __builtin_convertvector(cut, Ints);
      cut = std::bit_cast<Floats>(std::bit_cast<Ints>(cut) + (back > size));
      const Floats to_value = power_of_two(greatest - precision.aligned);
      if (type == Type::f16) {
        const Words halves =
            to_halves(std::bit_cast<Floats>(std::bit_cast<Ints>(cut) | ((back != size) & 1)) * to_value);
        result = halves != 0 ? halves | sign >> 16 : halves;
      } else {
        result = (bits_of(cut * to_value) & UINT32_MAX << (23 - precision.kept)) | sign;
      }
      // A sum this close to 2^31 may have wrapped.
      const Ints wild = greatest > 2 * tame || std::bit_cast<Words>(size) > 0x78000000;
      const auto any = std::bit_cast<std::array<std::uint64_t, band / 2>>(wild);
      if ((any[0] | any[1] | any[2] | any[3]) == 0) continue;
      for (int column = 0; column < band; ++column) {
        if (wild[column] == 0) continue;
        result[column] =
            sum_slowly(product, row, left, &b.values[n * b_depth * band + column], accumulator[column]);
        ++slow_sums;
      }
    }
  }
  return slow_sums * slow_sum_cost;
}

void multiply_integers(TileProduct& product) {
  constexpr int depth = TileProduct::most_depth;
  const auto value = [](uint32_t bits, Type type) -> int32_t {
    return type == Type::s8 ? static_cast<std::int8_t>(bits) : static_cast<std::uint8_t>(bits);
  };
  for (int at = 0; at < product.bands * rows; ++at) {
    std::array<int32_t, band> sums{};
    for (int k = 0; k < depth; ++k) {
      const int32_t left = value(product.a[at % rows * depth + k], product.a_type);
      const uint32_t* right = &product.b[(at / rows * product.b_depth() + product.pick(at % rows, k)) * band];
      if (product.a_type == Type::b8) {
        for (int n = 0; n < band; ++n) sums[n] += std::popcount(left & right[n]);
      } else {
        for (int n = 0; n < band; ++n) sums[n] += left * value(right[n], product.b_type);
      }
    }
    for (int n = 0; n < band; ++n) {
      const std::int64_t sum = std::int64_t{static_cast<int32_t>(product.d[at * band + n])} + sums[n];
      product.d[at * band + n] =
          product.saturates ? std::clamp<std::int64_t>(sum, INT32_MIN, INT32_MAX) : sum;
    }
  }
}

template <int Depth>
std::uint64_t multiply_floats(TileProduct& product) {
  return product.picks != nullptr ? multiply_floats<Depth, true>(product)
                                  : multiply_floats<Depth, false>(product);
}

std::uint64_t multiply_any(TileProduct& product) {
  const int depth = product.depth();
  const std::uint64_t cost = product.bands * band * rows * depth / terms_per_cost;
  if (product.d_type == Type::s32) return multiply_integers(product), cost;
  return cost + (depth == 8    ? multiply_floats<8>(product)
                 : depth == 16 ? multiply_floats<16>(product)
                               : multiply_floats<32>(product));
}

}  // namespace

std::uint64_t multiply(TileProduct& product) {
  static const auto tuned = Tuned<multiply_any>::pick();
  return tuned(product);
}

}  // namespace warpcheck::executor
