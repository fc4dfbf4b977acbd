#include "executor/machine/async/tensor_map.h"

#include <fmt/core.h>

#include "executor/machine/hardware.h"

namespace warpcheck::executor {

std::uint32_t TensorMap::element_size() const {
  constexpr std::array<std::uint32_t, 13> sizes{1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2, 4, 4};
  return sizes.at(static_cast<std::size_t>(element));
}

// The driver's header also asks that a stride span its dimension, and the map be aligned. The driver does
// not.
std::string TensorMap::flaw() const {
  if (last_dimension >= most_dimensions) return "it must have from 1 to 5 dimensions";
  if (element > Element::tf32_ftz) return "this card has no such type of element";
  if (swizzle > Swizzle::by_128) return "this card has no such swizzle";
  if (fill > Fill::nan || (fill == Fill::nan && element < Element::f16))
    return "only floats can be filled with NaN";
  if (address % 16 != 0)
    return fmt::format("the tensor's address is a multiple of {}, not of 16", address & (0 - address));
  std::uint64_t bytes = element_size();
  for (std::uint32_t n = 0; n <= last_dimension; ++n) {
    if (extents[n] > std::uint64_t{1} << 32)
      return fmt::format("dimension {} has more than 2^32 elements", n);
    if (box[n] == 0 || box[n] > 256)
      return fmt::format("the box has {} elements in dimension {}, and may have from 1 to 256", box[n], n);
    if (steps[n] == 0 || steps[n] > 8)
      return fmt::format("the element stride of dimension {} is {}, and must be from 1 to 8", n, steps[n]);
    if (n != 0 && (strides[n - 1] % 16 != 0 || strides[n - 1] >> 40 != 0))
      return fmt::format("the stride of dimension {} is {} bytes, and must be a multiple of 16 below 2^40", n,
                         strides[n - 1]);
    bytes *= taken(n);
  }
  if (bytes > hardware::most_shared_per_multiprocessor)
    return fmt::format("its box of {} bytes does not fit shared memory", bytes);
  if (interleave != 0) return "";
  const std::uint32_t row = box[0] * element_size();
  if (row % 16 != 0) return fmt::format("a row of the box has {} bytes, which is no multiple of 16", row);
  if (swizzle != Swizzle::none && row > swizzle_span())
    return fmt::format("a row of the box has {} bytes, more than the {} of its swizzle", row, swizzle_span());
  return "";
}

}  // namespace warpcheck::executor
