// A tensor map (§5.5.8). Its 128 bytes are opaque to programs, so their layout is our own.
#pragma once

#include <array>
#include <string>

#include "executor/memory/global_memory.h"

namespace warpcheck::executor {

struct TensorMap {
  static constexpr std::uint32_t most_dimensions = 5;

  // These three are numbered as for tensormap.replace.
  enum class Element : std::uint8_t {
    u8,
    u16,
    u32,
    s32,
    u64,
    s64,
    f16,
    f32,
    f32_ftz,
    f64,
    bf16,
    tf32,
    tf32_ftz
  };
  enum class Swizzle : std::uint8_t { none, by_32, by_64, by_128 };
  enum class Fill : std::uint8_t { zero, nan };

  Address address = 0;
  std::uint8_t last_dimension = 0;
  Element element = Element::u8;
  std::uint8_t unused = 0;  // CUTLASS and Triton clear a bit here, to work around a driver.
  std::uint8_t interleave = 0;
  Swizzle swizzle = Swizzle::none;
  Fill fill = Fill::zero;
  std::uint16_t padding = 0;
  std::array<std::uint64_t, most_dimensions> extents{};
  std::array<std::uint64_t, most_dimensions - 1> strides{};  // In bytes, from the second dimension on.
  std::array<std::uint32_t, most_dimensions> box{};
  std::array<std::uint32_t, most_dimensions> steps{};

  [[nodiscard]] std::uint32_t element_size() const;
  // The bytes over which a swizzle permutes; zero for none.
  [[nodiscard]] std::uint32_t swizzle_span() const {
    return swizzle == Swizzle::none ? 0 : 16U << static_cast<int>(swizzle);
  }
  // The elements that a copy takes along a dimension. The first has no steps.
  [[nodiscard]] std::uint32_t taken(std::uint32_t dimension) const {
    return dimension == 0 ? box[0] : (box[dimension] + steps[dimension] - 1) / steps[dimension];
  }
  // The rule of cuTensorMapEncodeTiled that it breaks, or empty.
  [[nodiscard]] std::string flaw() const;
};

static_assert(sizeof(TensorMap) == 128);

// Where a swizzle over `span` bytes moves an address in shared memory (§5.5.7). `phase` is a descriptor's
// base offset.
constexpr std::uint32_t swizzled(std::uint32_t address, std::uint32_t span, std::uint32_t phase = 0) {
  return span == 0 ? address : address ^ (((address >> 7) - phase) << 4 & (span - 1));
}

}  // namespace warpcheck::executor
