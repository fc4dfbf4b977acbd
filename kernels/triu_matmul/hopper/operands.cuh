// The upper triangles of a and b, split into halves and laid out as wgmma reads them.
#pragma once

#include <cstdint>

#include "../../triangular.h"
#include "../halves.cuh"
#include "../matrix.cuh"
#include "wgmma.cuh"

namespace warpcheck::kernels::hopper {

// Here a slab is 16 rows of a, or 16 columns of b, by the 64 terms of one step.
inline constexpr int width = 16;
inline constexpr int depth = wgmma::row_bytes / 2;

// What one step of a tile takes from one matrix. The order of a slab's rows or columns is free, and is chosen
// so that an accumulator holds the sums of Sums.
template <int side>
struct alignas(128) Operand {
  static constexpr int slabs = side / width;

  char high[slabs][width * wgmma::row_bytes];
  char low[slabs][width * wgmma::row_bytes];
  float scales[slabs];  // What each slab's halves must be multiplied by. NaN if they are of no use.

  // Without the padding, which nothing writes.
  static constexpr int bytes = sizeof high + sizeof low + sizeof scales;

  // Row 2g + i of the slab goes to row g of group i.
  __device__ void store_a(int slab, const Strip<float>& strip) {
    const float factor = halves::store_scale(strip, scales[slab]);
#pragma unroll
    for (int i = 0; i < strip.rows; ++i) {
      const auto& terms = strip.row[i].at;
      const halves::Pair x = halves::split(terms[0], terms[1], factor);
      const halves::Pair y = halves::split(terms[2], terms[3], factor);
      const int at = i % 2 * wgmma::group_bytes +
                     wgmma::offset_of(strip.first_row(depth) / 2 + i / 2, strip.first_col(depth));
      reinterpret_cast<uint2&>(high[slab][at]) = {x.high, y.high};
      reinterpret_cast<uint2&>(low[slab][at]) = {x.low, y.low};
    }
  }

  // Column 4m + 2i + j of the slab goes to row 2m + j of group i.
  __device__ void store_b(int slab, const Strip<float>& strip) {
    const float factor = halves::store_scale(strip, scales[slab]);
#pragma unroll
    for (int j = 0; j < Pack<float>::size; ++j) {
      const int at = j / 2 * wgmma::group_bytes +
                     wgmma::offset_of(strip.first_col(width) / 2 + j % 2, strip.first_row(width));
      halves::split_column(strip, j, factor, reinterpret_cast<uint4&>(high[slab][at]),
                           reinterpret_cast<uint4&>(low[slab][at]));
    }
  }
};

// The operands that a tile on or above the diagonal holds of each matrix.
template <int side>
struct SplitTile {
  static constexpr int steps = side / depth;
  Operand<side> a[steps];
  Operand<side> b[steps];
};

template <int side>
struct Workspace {
  SplitTile<side>* packed;
  int tiles;  // Along a side of the matrix.

  static constexpr Packing packing = Packing::upper_by_columns;

  __device__ SplitTile<side>& at(Cell tile) const { return packed[encode(packing, tiles, tile)]; }
};

// A block of a warp for each slab writes one operand.
template <int side, bool aligned>
__device__ void split_operand(const Matrices<float, aligned>& matrices, const Workspace<side>& workspace) {
  constexpr int steps = SplitTile<side>::steps;
  const Cell tile = decode(workspace.packing, workspace.tiles, blockIdx.x / (2 * steps));
  const int row = static_cast<int>(tile.row) * side;
  const int col = static_cast<int>(tile.col) * side;
  const int step = blockIdx.x / 2 % steps;
  const int slab = warp_id();
  if (blockIdx.x % 2 == 0) {
    workspace.at(tile).a[step].store_a(
        slab, matrices.template load_strip<depth>(matrices.a, row + slab * width, col + step * depth));
  } else {
    workspace.at(tile).b[step].store_b(
        slab, matrices.template load_strip<width>(matrices.b, row + step * depth, col + slab * width));
  }
}

}  // namespace warpcheck::kernels::hopper
