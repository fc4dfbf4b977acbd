// The types of a tensor's elements, and their values as doubles.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace warpcheck::runner {

enum class ElementType : std::uint8_t {
  float32,
  float64,
  int64,
  float16,
  bfloat16,
  int32,
  int8,
  uint8,
  boolean,
  int16,
  uint16,
  uint32,
  uint64,
  float8_e4m3fn,
  float8_e5m2
};

constexpr std::uint32_t size_of(ElementType type) {
  using enum ElementType;
  if (type == float32 || type == int32 || type == uint32) return 4;
  if (type == float64 || type == int64 || type == uint64) return 8;
  return type == float16 || type == bfloat16 || type == int16 || type == uint16 ? 2 : 1;
}

// True for `boolean` too.
bool is_integer(ElementType type);

// PyTorch's: "float16", "bool".
std::string_view name(ElementType type);
std::optional<ElementType> type_named(std::string_view text);

// The nearest value of the type. Integers saturate, those of 64 bits at 2^53, and NaN becomes 0. So does
// float8_e4m3fn saturate, which has no infinity.
double round_to(ElementType type, double value);
double largest_value(ElementType type);
// Of a significand, in bits. 0 for an integer.
int digits_of(ElementType type);

// The bytes need no alignment. Stored values must be exactly representable.
double load_element(ElementType type, const std::byte* bytes);
void store_elements(ElementType type, std::span<const double> values, std::byte* bytes);

}  // namespace warpcheck::runner
