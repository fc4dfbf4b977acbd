// Which tile of the product each block computes.
#pragma once

#include <cstdint>

#include "../common/portable.h"
#include "../triangular.h"

namespace warpcheck::kernels {

// The tile of block `block`, of the triangle_size(tiles) on or above the diagonal.
//
// A tile's work grows with its distance from the diagonal, so the farthest go first and the short ones fill
// the gaps at the end. Diagonals are taken `band` at a time, row by row, so that the blocks that run together
// share rows of a and columns of b in the cache.
WARPCHECK_HOST_DEVICE inline Cell tile_of_block(int tiles, int band, int64_t block) {
  // Count diagonals from the top right corner: diagonal d then has rows 0 to d.
  const int first = static_cast<int>(triangle_side(block)) / band * band;
  const int diagonals = lesser(band, tiles - first);
  const auto offset = static_cast<int>(block - triangle_size(first));
  // The first rows cross every diagonal of the band. The others form a triangle.
  Cell cell{offset / diagonals, offset % diagonals};
  if (cell.row >= first) {
    cell = decode(Packing::upper_by_rows, diagonals, offset - first * diagonals);
    cell.row += first;
  }
  return {cell.row, cell.row + tiles - 1 - (first + cell.col)};
}

// Wide bands balance the load worse, which matters only while each multiprocessor gets few tiles.
constexpr int band_for(int tiles) { return tiles <= 40 ? 1 : 8; }

}  // namespace warpcheck::kernels
