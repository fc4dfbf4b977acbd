#include "executor/instructions/data/tensor_box.h"

#include <fmt/core.h>

#include <algorithm>

namespace warpcheck::executor {
namespace {

using std::int64_t;
using std::uint32_t;

constexpr uint32_t chunk = 16;  // A swizzle moves so many bytes together.
constexpr uint32_t tile_alignment = 128;

RangeTerms terms(bool writes, uint32_t size, uint32_t alignment) {
  return {size, alignment, writes ? Operation::write : Operation::read,
          writes ? "tensor copy's write" : "tensor copy's read"};
}

}  // namespace

TensorBox::TensorBox(const BulkCopy& copy, const TensorMap& map)
    : copy_(copy),
      map_(map),
      slice_(map.slice_size()),
      row_bytes_(slice_ != 0 ? slice_ : map.box[0] * map.element_size()) {
  for (uint32_t n = 0; n <= map.last_dimension; ++n) {
    start_[n] = static_cast<std::int32_t>(copy.value(bulk_source::coordinates + static_cast<int>(n)));
    if (start_[n] < 0 && stores())
      copy.refuse(
          Kind::out_of_bounds,
          fmt::format("coordinate {} of a tensor store is {}, and may not be negative", n, start_[n]));
  }
  if (const int64_t start = start_[0] * map.element_size(); slice_ == 0 && start % chunk != 0)
    copy.refuse(
        Kind::misaligned,
        fmt::format("the box starts at byte {} of the tensor's rows, which is no multiple of 16", start));
  map.im2col != 0 ? walk_pixels() : walk_tile();
}

// A copy takes one slice of an interleaved tensor's channels, whatever its box says.
void TensorBox::walk_tile() {
  for (uint32_t n = 0; n <= map_.last_dimension; ++n) {
    if (n == map_.channel_dimension()) continue;
    axes_[axis_count_++] = {n, start_[n], start_[n] + map_.box[n]};
    rows_ *= map_.taken(n);
  }
}

// A filter's base walks the bounding box of one image after another, and the offsets lead from it to a pixel.
void TensorBox::walk_pixels() {
  rows_ = map_.box[1];
  for (uint32_t n = 0; n < map_.image_dimensions(); ++n) {
    const uint32_t dimension = map_.image_dimension(n);
    const int64_t low = map_.lower_corner[n];
    const int64_t end = map_.box_end(n);
    if (stores() && (low < 0 || map_.upper_corner[n] > 0))
      copy_.refuse(
          Kind::out_of_bounds,
          fmt::format("the bounding box of an im2col store reaches outside the image in dimension {}",
                      dimension));
    if (start_[dimension] < low || start_[dimension] >= end)
      copy_.refuse(
          Kind::out_of_bounds,
          fmt::format("coordinate {} of an im2col copy is {}, outside its bounding box from {} to {}",
                      dimension, start_[dimension], low, end - 1));
    const int64_t offset =
        stores() ? 0
                 : static_cast<std::uint16_t>(
                       copy_.value(bulk_source::coordinates + static_cast<int>(map_.last_dimension + 1 + n)));
    if (offset >> map_.corner_bits() != 0)
      copy_.refuse(Kind::out_of_bounds, fmt::format("an im2col offset is {}, and must be below {}", offset,
                                                    1 << map_.corner_bits()));
    start_[dimension] += offset;
    axes_[axis_count_++] = {dimension, low + offset, end + offset};
  }
  axes_[axis_count_++] = {map_.last_dimension, 0, INT64_MAX};
}

void TensorBox::advance(Point& point) const {
  for (const Axis& axis : std::span(axes_).first(axis_count_)) {
    if ((point[axis.dimension] += map_.steps[axis.dimension]) < axis.end) return;
    point[axis.dimension] = axis.restart;
  }
}

std::optional<Address> TensorBox::row_address(const Point& point) const {
  Address address = map_.address;
  for (uint32_t n = slice_ != 0 ? 0 : 1; n <= map_.last_dimension; ++n) {
    const auto index = static_cast<std::uint64_t>(point[n]);
    if (index >= map_.extents[n]) return std::nullopt;
    address += index * (n == 0 ? slice_ : map_.strides[n - 1]);
  }
  return address;
}

// A swizzle follows the address. It gives each row its whole span, but leaves slices side by side.
Block& TensorBox::lay_out(std::vector<SharedRange>& ranges) const {
  const uint32_t span = map_.swizzle_span();
  const uint32_t pitch = slice_ != 0 ? slice_ : std::max(span, row_bytes_);
  const uint32_t reach = span != 0 ? (rows_ * pitch + span - 1) / span * span : size();
  const Address address = copy_.shared_address();
  const SharedPlace place = locate_shared(copy_.warp, copy_.instruction, copy_.lane, address,
                                          terms(!stores(), reach, tile_alignment));
  if (span == 0) ranges.push_back({place.offset, size()});
  const auto start = static_cast<uint32_t>(address);
  for (uint32_t row = 0; span != 0 && row < rows_; ++row) {
    for (uint32_t at = 0; at < row_bytes_; at += chunk)
      ranges.push_back({swizzled(start + row * pitch + at, span) - start + place.offset, chunk});
  }
  return *place.owner;
}

// A store writes whole chunks, even past a row's end.
std::vector<BulkCopy::Piece> TensorBox::pieces() const {
  // In bytes, from a row's address.
  const int64_t start = slice_ != 0 ? 0 : start_[0] * map_.element_size();
  const int64_t length = slice_ != 0 ? slice_ : static_cast<int64_t>(map_.extents[0]) * map_.element_size();
  const int64_t first = std::max<int64_t>(start, 0);
  const int64_t end = std::min(start + row_bytes_, stores() ? (length + chunk - 1) / chunk * chunk : length);
  std::vector<BulkCopy::Piece> all;
  Point point = start_;
  for (uint32_t row = 0; row < rows_ && first < end; ++row, advance(point)) {
    const std::optional<Address> address = row_address(point);
    if (!address) continue;
    const SharedRange range{static_cast<uint32_t>(row * row_bytes_ + first - start),
                            static_cast<uint32_t>(end - first)};
    all.push_back({locate_global(copy_.warp, copy_.instruction, copy_.lane, *address + first,
                                 terms(stores(), range.size, 1)),
                   range});
  }
  return all;
}

}  // namespace warpcheck::executor
