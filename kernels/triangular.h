// Packed triangles: from an index to its (row, column) and back, for host and device.
//
// A triangle includes its diagonal. Every function is exact for n < 2^31 and takes constant time. Indices and
// cells must lie inside the triangle.
#pragma once

#include <cmath>
#include <cstdint>

#include "common/portable.h"

namespace warpcheck::kernels {

inline constexpr int64_t max_triangle_side = INT32_MAX;

enum class Packing { upper_by_rows, upper_by_columns, lower_by_rows, lower_by_columns };

struct Cell {
  int64_t row;
  int64_t col;
};

// The number of cells in a triangle of side n, for 0 <= n <= 2^31.
WARPCHECK_HOST_DEVICE constexpr int64_t triangle_size(int64_t n) {
  return static_cast<int64_t>(static_cast<uint64_t>(n) * static_cast<uint64_t>(n + 1) / 2);
}

// The largest side whose triangle has at most `size` cells, for 0 <= size < triangle_size(2^31).
WARPCHECK_HOST_DEVICE inline int64_t triangle_side(int64_t size) {
  // With s the answer, s^2 + s <= 2 size < s^2 + 3s + 2, so the true root lies in [s + 0.41, s + 1.5), or is
  // 0. Rounding moves it by less than 2^-20, which leaves s or s + 1.
  const auto side = static_cast<int64_t>(::sqrt(static_cast<double>(2 * size)));
  return triangle_size(side) > size ? side - 1 : side;
}

namespace triangular_detail {

WARPCHECK_HOST_DEVICE constexpr bool is_upper(Packing packing) {
  return packing == Packing::upper_by_rows || packing == Packing::upper_by_columns;
}

// Whether the packed lines get shorter. Read backwards, such a packing is one whose lines grow.
WARPCHECK_HOST_DEVICE constexpr bool shrinks(Packing packing) {
  return packing == Packing::upper_by_rows || packing == Packing::lower_by_columns;
}

// Takes a cell of the lower triangle packed by rows to its counterpart in `packing`, and back.
WARPCHECK_HOST_DEVICE constexpr Cell mirror(Packing packing, int64_t n, Cell cell) {
  if (shrinks(packing)) cell = {n - 1 - cell.row, n - 1 - cell.col};
  return is_upper(packing) == shrinks(packing) ? cell : Cell{cell.col, cell.row};
}

WARPCHECK_HOST_DEVICE constexpr int64_t mirror(Packing packing, int64_t n, int64_t index) {
  return shrinks(packing) ? triangle_size(n) - 1 - index : index;
}

}  // namespace triangular_detail

WARPCHECK_HOST_DEVICE inline Cell decode(Packing packing, int64_t n, int64_t index) {
  const int64_t growing = triangular_detail::mirror(packing, n, index);
  const int64_t row = triangle_side(growing);
  return triangular_detail::mirror(packing, n, Cell{row, growing - triangle_size(row)});
}

WARPCHECK_HOST_DEVICE constexpr int64_t encode(Packing packing, int64_t n, Cell cell) {
  const Cell lower = triangular_detail::mirror(packing, n, cell);
  return triangular_detail::mirror(packing, n, triangle_size(lower.row) + lower.col);
}

}  // namespace warpcheck::kernels
