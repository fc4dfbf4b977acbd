// The bytes that a tensor copy moves, in tile mode or in im2col mode (§5.5.3, §5.5.4).
#pragma once

#include "executor/instructions/data/bulk_copy.h"
#include "executor/machine/async/tensor_map.h"

namespace warpcheck::executor {

// A box is a series of rows, and its bytes in a buffer are those rows, one after the other. A row is one
// slice of an interleaved tensor, and in any other a run of elements along the first dimension.
class TensorBox {
 public:
  // Refuses the copy if a card would.
  TensorBox(const BulkCopy& copy, const TensorMap& map);

  [[nodiscard]] std::uint32_t size() const { return rows_ * row_bytes_; }
  // In shared memory, in the buffer's order.
  Block& lay_out(std::vector<SharedRange>& ranges) const;
  // The parts of its rows that lie within the tensor.
  [[nodiscard]] std::vector<BulkCopy::Piece> pieces() const;

 private:
  using Point = std::array<std::int64_t, TensorMap::most_dimensions>;

  // The rows walk along these as the digits of a number do: past its `end`, one goes back to `restart` and
  // carries into the next.
  struct Axis {
    std::uint32_t dimension;
    std::int64_t restart;
    std::int64_t end;
  };

  [[nodiscard]] bool stores() const { return copy_.form.route == BulkForm::Route::to_global; }
  void walk_tile();
  void walk_pixels();
  void advance(Point& point) const;
  [[nodiscard]] std::optional<Address> row_address(const Point& point) const;

  const BulkCopy& copy_;
  const TensorMap& map_;
  const std::uint32_t slice_;
  const std::uint32_t row_bytes_;
  std::uint32_t rows_ = 1;
  Point start_{};
  std::array<Axis, TensorMap::most_dimensions - 1> axes_{};
  std::uint32_t axis_count_ = 0;
};

}  // namespace warpcheck::executor
