#include "executor/machine/async/tensor_map.h"

#include <fmt/core.h>

#include <algorithm>

#include "executor/machine/hardware.h"

namespace warpcheck::executor {
namespace {

std::string flaw_of_box(const TensorMap& map) {
  for (std::uint32_t n = 0; n <= (map.im2col != 0 ? 0U : map.last_dimension); ++n) {
    if (map.box[n] == 0 || map.box[n] > 256)
      return fmt::format("the box has {} elements in dimension {}, and may have from 1 to 256", map.box[n],
                         n);
  }
  if (map.im2col != 0 && (map.box[1] == 0 || map.box[1] > 1024))
    return fmt::format("a column has {} pixels, and may have from 1 to 1024", map.box[1]);
  const std::uint32_t row = map.box[0] * map.element_size();
  std::uint64_t bytes = row * (map.im2col != 0 ? map.box[1] : 1);
  for (std::uint32_t n = 1; map.im2col == 0 && n <= map.last_dimension; ++n) bytes *= map.taken(n);
  if (bytes > hardware::most_shared_per_multiprocessor)
    return fmt::format("its box of {} bytes does not fit shared memory", bytes);
  if (row % 16 != 0) return fmt::format("a row of the box has {} bytes, which is no multiple of 16", row);
  if (map.slice_size() == 0 && map.swizzle_span() != 0 && row > map.swizzle_span())
    return fmt::format("a row of the box has {} bytes, more than the {} of its swizzle", row,
                       map.swizzle_span());
  return "";
}

std::string flaw_of_corners(const TensorMap& map) {
  const std::int32_t limit = 1 << (map.corner_bits() - 1);
  for (std::uint32_t n = 0; n < map.image_dimensions(); ++n) {
    for (const std::int32_t corner : {map.lower_corner[n], map.upper_corner[n]}) {
      if (corner < -limit || corner >= limit)
        return fmt::format("a corner of the bounding box is {}, and must be from {} to {}", corner, -limit,
                           limit - 1);
    }
    if (map.lower_corner[n] >= map.box_end(n))
      return fmt::format("the bounding box is empty in dimension {}", map.image_dimension(n));
  }
  return "";
}

}  // namespace

std::uint32_t TensorMap::element_size() const {
  constexpr std::array<std::uint32_t, 13> sizes{1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2, 4, 4};
  return sizes.at(static_cast<std::size_t>(element));
}

// The driver's header also asks that a stride span its dimension, the map be aligned, and slices of 32 bytes
// have that swizzle. The driver does not.
std::string TensorMap::flaw() const {
  if (last_dimension >= most_dimensions) return "it must have from 1 to 5 dimensions";
  if (element > Element::tf32_ftz) return "this card has no such type of element";
  if (interleave > Interleave::by_32) return "this card has no such interleaved layout";
  if (swizzle > Swizzle::by_128) return "this card has no such swizzle";
  if (fill > Fill::nan || (fill == Fill::nan && element < Element::f16))
    return "only floats can be filled with NaN";
  if ((im2col != 0 || slice_size() != 0) && last_dimension < 2)
    return "im2col mode and interleaved layouts need at least 3 dimensions";
  const std::uint32_t alignment = std::max(slice_size(), 16U);
  if (address % alignment != 0)
    return fmt::format("the tensor's address is a multiple of {}, not of {}", address & (0 - address),
                       alignment);
  for (std::uint32_t n = 0; n <= last_dimension; ++n) {
    if (extents[n] > std::uint64_t{1} << 32)
      return fmt::format("dimension {} has more than 2^32 elements", n);
    if (steps[n] == 0 || steps[n] > 8)
      return fmt::format("the element stride of dimension {} is {}, and must be from 1 to 8", n, steps[n]);
    if (n != 0 && (strides[n - 1] % alignment != 0 || strides[n - 1] >> 40 != 0))
      return fmt::format("the stride of dimension {} is {} bytes, and must be a multiple of {} below 2^40", n,
                         strides[n - 1], alignment);
  }
  const std::string flaw = flaw_of_box(*this);
  return flaw.empty() && im2col != 0 ? flaw_of_corners(*this) : flaw;
}

}  // namespace warpcheck::executor
