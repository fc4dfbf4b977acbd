#include "executor/conformance/values.h"

#include <algorithm>
#include <array>
#include <bit>
#include <string>

namespace warpcheck::conformance {
namespace {

using std::uint32_t;
using std::uint64_t;

constexpr uint32_t edge_count = 32;

uint64_t ones(int count) { return count >= 64 ? UINT64_MAX : (uint64_t{1} << count) - 1; }

uint64_t make_float(FloatFormat format, bool negative, int exponent, uint64_t fraction) {
  const uint64_t field = std::clamp(exponent + format.bias(), 0, 2 * format.bias());
  return uint64_t{negative} << (format.bits() - 1) | field << format.fraction_bits |
         (fraction & ones(format.fraction_bits));
}

uint64_t float_edge(FloatFormat format, uint32_t n) {
  const uint64_t unit = uint64_t{1} << format.fraction_bits;
  const uint64_t one = format.bias() * unit;
  const uint64_t infinity = ones(format.exponent_bits) * unit;
  const std::array<uint64_t, edge_count / 2> sizes{0,
                                                   1,
                                                   unit - 1,
                                                   unit,
                                                   one - unit,
                                                   one - 1,
                                                   one,
                                                   one + 1,
                                                   one + unit / 2,
                                                   one + unit + unit / 4,
                                                   make_float(format, false, 31, 0),
                                                   make_float(format, false, 63, 0),
                                                   infinity - 1,
                                                   infinity,
                                                   infinity + 1,
                                                   infinity + unit / 2};
  return sizes[n / 2] | uint64_t{n % 2} << (format.bits() - 1);
}

// Short fractions make ties. The exponents gather around 1 and around the ends of every narrower type.
uint64_t random_float(FloatFormat format, Random& random) {
  constexpr std::array centres{0, 0, 0, 0, 0, 0, 7, -7, 15, -15, -24, 24, 31, 63, -63, 127, -127, -149};
  if (random.below(8) == 0) return random.next() & ones(format.bits());
  const int centre = centres[random.below(centres.size())];
  const int exponent =
      (std::abs(centre) > format.bias() + 23 ? 0 : centre) + static_cast<int>(random.below(7)) - 3;
  uint64_t fraction = random.next();
  const uint64_t kind = random.below(4);
  const uint64_t low = ones(static_cast<int>(random.below(format.fraction_bits + 1)));
  if (kind == 0) fraction &= ~low;
  if (kind == 1) fraction |= low;
  return make_float(format, random.below(2) != 0, exponent, fraction);
}

uint64_t integer_edge(int bits, uint32_t n) {
  const uint64_t top = uint64_t{1} << (bits - 1);
  const std::array<uint64_t, edge_count / 2> values{
      0,      1,      2,        7,         127,        128,     255,     256,
      0x7FFF, 0x8000, 0x800000, 0x1000001, 0x80000000, top - 1, top - 2, 0x5555555555555555};
  return n % 2 == 0 ? values[n / 2] : ~values[n / 2];
}

uint64_t random_integer(int bits, Random& random) {
  const uint64_t value = random.next() & ones(bits);
  if (random.below(2) == 0) return value;
  const uint64_t shorter = value >> random.below(bits);
  return random.below(2) == 0 ? shorter : 0 - shorter;
}

// The metadata of a sparse matrix: each group of four bits is one of these.
uint64_t metadata(std::initializer_list<uint64_t> groups, Random& random) {
  uint64_t value = 0;
  for (int n = 0; n < 8; ++n) value = value << 4 | std::data(groups)[random.below(groups.size())];
  return value;
}

// element(n) for each part of a packed type.
template <class Element>
uint64_t packed(std::string_view type, FloatFormat format, Element element) {
  uint64_t value = 0;
  for (int n = 0; n * format.bits() < bits_of(type); ++n) value |= element(n) << (n * format.bits());
  return value;
}

}  // namespace

std::optional<FloatFormat> float_format(std::string_view type) {
  const std::string_view element = type.substr(0, type.find('x'));
  if (element == "f64") return FloatFormat{11, 52};
  if (element == "f32" || element == "tf32" || element == "angle") return FloatFormat{8, 23};
  if (element == "f16") return FloatFormat{5, 10};
  if (element == "bf16") return FloatFormat{8, 7};
  if (element == "e5m2") return FloatFormat{5, 2};
  if (element == "e4m3") return FloatFormat{4, 3};
  return std::nullopt;
}

int bits_of(std::string_view type) {
  if (const auto format = float_format(type)) {
    return format->bits() * (type.ends_with("x2") ? 2 : type.ends_with("x4") ? 4 : 1);
  }
  const std::size_t digits = type.find_first_of("123456789");
  return type == "pred"                     ? 1
         : digits == std::string_view::npos ? 32
                                            : std::stoi(std::string(type.substr(digits)));
}

uint64_t operand_value(std::string_view type, uint32_t source, uint32_t index, uint32_t count) {
  Random random(Random(uint64_t{source} << 32 | index).next());
  if (type == "count") return random.below(16) == 0 ? random.below(256) : random.below(70);
  if (type == "lane") return random.below(32);
  if (type == "two_of_four") return metadata({4, 8, 9, 12, 13, 14}, random);
  if (type == "one_of_two") return metadata({4, 14}, random);
  if (type == "offset") return static_cast<uint32_t>(random.below(41) - 20);
  if (type == "angle")
    return std::bit_cast<uint32_t>(static_cast<float>(random.below(1 << 24)) * 0x3p-22F - 6);
  // Whole blocks agree too, for the votes.
  if (type == "pred") return index / 64 % 4 == source % 2 ? index / 256 % 2 : random.below(2);

  const bool at_edges = index < count / 2;
  const auto edge = static_cast<uint32_t>(source == 0 ? index % edge_count
                                          : source == 1 && count >= 2 * edge_count * edge_count
                                              ? index / edge_count % edge_count
                                              : random.below(edge_count));
  if (const auto format = float_format(type)) {
    return packed(type, *format, [&](int part) {
      return at_edges ? float_edge(*format, (edge + part * (7 + source)) % edge_count)
                      : random_float(*format, random);
    });
  }
  const int bits = bits_of(type);
  // A few warps hold one value, for `match`.
  if (index >= count - 64) random = Random(index / 32 + source);
  const uint64_t value = (at_edges ? integer_edge(bits, edge) : random_integer(bits, random)) & ones(bits);
  return value == 0 && type.starts_with("nonzero") ? 3 : value;
}

uint64_t moderate_value(std::string_view type, uint32_t warp, Random& random) {
  const std::optional<FloatFormat> format = float_format(type);
  if (!format) return random.next() & ones(bits_of(type));
  return packed(type, *format, [&](int) {
    if (warp >= 56 && random.below(64) == 0) return float_edge(*format, random.below(edge_count));
    const int spread = std::min(static_cast<int>(warp % 16), format->bias() - 1);
    // Some warps sit where products are subnormal, or operands are.
    const int centre = warp / 8 == 4 ? -format->bias() / 2 - 4 : warp / 8 == 5 ? -format->bias() : 0;
    const int exponent = centre + static_cast<int>(random.below(2 * spread + 1)) - spread;
    const bool negative = random.below(2) != 0;
    return make_float(*format, negative, exponent, random.next());
  });
}

}  // namespace warpcheck::conformance
