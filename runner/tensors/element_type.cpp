#include "runner/tensors/element_type.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

namespace warpcheck::runner {
namespace {

struct Traits {
  std::string_view name;
  double lowest;
  double largest;
  int digits = 0;          // Of a significand; 0 for an integer.
  int least_exponent = 0;  // Of a normal number.
  bool has_infinity = true;
};

template <class T>
constexpr Traits floating(std::string_view name) {
  using Limits = std::numeric_limits<T>;
  return {name, Limits::lowest(), Limits::max(), Limits::digits, Limits::min_exponent - 1};
}

constexpr std::array all_traits{floating<float>("float32"),
                                floating<double>("float64"),
                                Traits{"int64", -0x1p53, 0x1p53},
                                Traits{"float16", -65504, 65504, 11, -14},
                                Traits{"bfloat16", -0x1.fep127, 0x1.fep127, 8, -126},
                                Traits{"int32", INT32_MIN, INT32_MAX},
                                Traits{"int8", INT8_MIN, INT8_MAX},
                                Traits{"uint8", 0, UINT8_MAX},
                                Traits{"bool", 0, 1},
                                Traits{"int16", INT16_MIN, INT16_MAX},
                                Traits{"uint16", 0, UINT16_MAX},
                                Traits{"uint32", 0, UINT32_MAX},
                                Traits{"uint64", 0, 0x1p53},
                                Traits{"float8_e4m3fn", -448, 448, 4, -6, false},
                                Traits{"float8_e5m2", -57344, 57344, 3, -14}};
static_assert(all_traits.size() == static_cast<std::size_t>(ElementType::float8_e5m2) + 1);

const Traits& traits(ElementType type) { return all_traits.at(static_cast<std::size_t>(type)); }

// The formats of 16 and 8 bits, which differ in where the exponent ends.
template <ElementType type, class Bits>
struct Short {
  static constexpr Traits format = all_traits[static_cast<std::size_t>(type)];
  static constexpr int fraction_bits = format.digits - 1;
  static constexpr int sign = 1 << (8 * sizeof(Bits) - 1);
  // The first pattern that is no finite number.
  static constexpr int special =
      format.has_infinity ? (sign - 1) >> fraction_bits << fraction_bits : sign - 1;

  Short() = default;
  explicit Short(double value) : bits((std::signbit(value) ? sign : 0) | encode(std::abs(value))) {}

  static int encode(double size) {
    if (!std::isfinite(size)) return std::isnan(size) ? special | 1 << (fraction_bits - 1) : special;
    const int exponent = std::max(std::ilogb(size), format.least_exponent);
    // A normal number's leading bit carries into the exponent.
    return ((exponent - format.least_exponent) << fraction_bits) +
           static_cast<int>(std::ldexp(size, fraction_bits - exponent));
  }

  explicit operator double() const {
    const int size = bits & (sign - 1);
    const int steps = std::max((size >> fraction_bits) - 1, 0);
    const double finite =
        std::ldexp(size - (steps << fraction_bits), format.least_exponent + steps - fraction_bits);
    const double value = size < special ? finite : size == special && format.has_infinity ? INFINITY : NAN;
    return size == bits ? value : -value;
  }

  Bits bits;
};

// Calls `use` with a value of the type that holds an element.
template <class Use>
auto with_type(ElementType type, const Use& use) {
  using enum ElementType;
  switch (type) {
    case float32:
      return use(float{});
    case float64:
      return use(double{});
    case int64:
      return use(std::int64_t{});
    case float16:
      return use(Short<float16, std::uint16_t>{});
    case bfloat16:
      return use(Short<bfloat16, std::uint16_t>{});
    case float8_e4m3fn:
      return use(Short<float8_e4m3fn, std::uint8_t>{});
    case float8_e5m2:
      return use(Short<float8_e5m2, std::uint8_t>{});
    case int16:
      return use(std::int16_t{});
    case uint16:
      return use(std::uint16_t{});
    case uint32:
      return use(std::uint32_t{});
    case uint64:
      return use(std::uint64_t{});
    case int32:
      return use(std::int32_t{});
    case int8:
      return use(std::int8_t{});
    case uint8:
    case boolean:
      break;
  }
  return use(std::uint8_t{});
}

}  // namespace

bool is_integer(ElementType type) { return traits(type).digits == 0; }

std::string_view name(ElementType type) { return traits(type).name; }

std::optional<ElementType> type_named(std::string_view text) {
  const auto* found = std::ranges::find(all_traits, text, &Traits::name);
  if (found == all_traits.end()) return std::nullopt;
  return static_cast<ElementType>(found - all_traits.begin());
}

double round_to(ElementType type, double value) {
  if (type == ElementType::float32) return static_cast<float>(value);
  if (type == ElementType::float64) return value;
  const Traits& format = traits(type);
  if (format.digits == 0) {
    return std::isnan(value) ? 0 : std::clamp(std::nearbyint(value), format.lowest, format.largest) + 0.0;
  }
  if (!format.has_infinity) value = std::clamp(value, format.lowest, format.largest);
  if (!std::isfinite(value)) return value;
  const int last_place = std::max(std::ilogb(value), format.least_exponent) + 1 - format.digits;
  const double rounded = std::ldexp(std::nearbyint(std::ldexp(value, -last_place)), last_place);
  return std::abs(rounded) > format.largest ? std::copysign(INFINITY, value) : rounded;
}

double largest_value(ElementType type) { return traits(type).largest; }

int digits_of(ElementType type) { return traits(type).digits; }

double load_element(ElementType type, const std::byte* bytes) {
  return with_type(type, [&](auto element) {
    std::memcpy(&element, bytes, sizeof element);
    return static_cast<double>(element);
  });
}

void store_elements(ElementType type, std::span<const double> values, std::byte* bytes) {
  with_type(type, [&](auto element) {
    for (std::size_t k = 0; k < values.size(); ++k) {
      element = static_cast<decltype(element)>(values[k]);
      std::memcpy(bytes + k * sizeof element, &element, sizeof element);
    }
  });
}

}  // namespace warpcheck::runner
