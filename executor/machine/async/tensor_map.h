// A tensor map (§5.5.8). Its 128 bytes are opaque to programs, so their layout is our own.
#pragma once

#include <array>
#include <string>

#include "executor/memory/global_memory.h"

namespace warpcheck::executor {

struct TensorMap {
  static constexpr std::uint32_t most_dimensions = 5;

  // These four are numbered as for tensormap.replace.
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
  enum class Interleave : std::uint8_t { none, by_16, by_32 };
  enum class Swizzle : std::uint8_t { none, by_32, by_64, by_128 };
  enum class Fill : std::uint8_t { zero, nan };

  Address address = 0;
  std::uint8_t last_dimension = 0;
  Element element = Element::u8;
  std::uint8_t unused = 0;  // CUTLASS and Triton clear a bit here, to work around a driver.
  Interleave interleave = Interleave::none;
  Swizzle swizzle = Swizzle::none;
  Fill fill = Fill::zero;
  std::uint8_t im2col = 0;  // No bool, since a kernel may give any bytes.
  std::uint8_t padding = 0;
  std::array<std::uint64_t, most_dimensions> extents{};
  std::array<std::uint64_t, most_dimensions - 1> strides{};  // In bytes, from the second dimension on.
  // In im2col mode, how far the bounding box's ends lie from the image's, in each of its dimensions.
  std::array<std::int32_t, most_dimensions - 2> lower_corner{};
  std::array<std::int32_t, most_dimensions - 2> upper_corner{};
  std::array<std::uint16_t, most_dimensions> box{};  // In im2col mode, the channels and then the pixels.
  std::array<std::uint8_t, most_dimensions> steps{};
  std::uint8_t end_padding = 0;

  [[nodiscard]] std::uint32_t element_size() const;
  // The bytes over which a swizzle permutes; zero for none.
  [[nodiscard]] std::uint32_t swizzle_span() const {
    return swizzle == Swizzle::none ? 0 : 16U << static_cast<int>(swizzle);
  }
  // An interleaved tensor (§5.5.6) is made of slices of so many bytes; zero for any other.
  [[nodiscard]] std::uint32_t slice_size() const {
    return interleave == Interleave::none ? 0 : 8U << static_cast<int>(interleave);
  }
  // The dimension of the channels, or of their slices. The last counts images, and the others span one.
  [[nodiscard]] std::uint32_t channel_dimension() const { return slice_size() == 0 ? 0 : last_dimension - 1; }
  [[nodiscard]] std::uint32_t image_dimensions() const { return last_dimension - 1; }
  [[nodiscard]] std::uint32_t image_dimension(std::uint32_t n) const { return slice_size() == 0 ? n + 1 : n; }
  // Past the last coordinate of the bounding box, in the image's dimension n.
  [[nodiscard]] std::int64_t box_end(std::uint32_t n) const {
    return static_cast<std::int64_t>(extents[image_dimension(n)]) + upper_corner[n];
  }
  // The width of a corner or of an offset, in im2col mode.
  [[nodiscard]] std::uint32_t corner_bits() const { return 16 / image_dimensions(); }
  // In tile mode, the box's size along a dimension once its steps are taken.
  [[nodiscard]] std::uint32_t taken(std::uint32_t dimension) const {
    return (box[dimension] + steps[dimension] - 1) / steps[dimension];
  }
  // The rule of the driver that it breaks, or empty.
  [[nodiscard]] std::string flaw() const;
};

static_assert(sizeof(TensorMap) == 128);

// Where a swizzle over `span` bytes moves an address in shared memory (§5.5.7). `phase` is a descriptor's
// base offset.
constexpr std::uint32_t swizzled(std::uint32_t address, std::uint32_t span, std::uint32_t phase = 0) {
  return span == 0 ? address : address ^ (((address >> 7) - phase) << 4 & (span - 1));
}

}  // namespace warpcheck::executor
