// A step whose values do not fit halves, on the float64 tensor cores.
//
// They are as fast as plain floats here, and share each value among the lanes. With plain floats, the loads
// that a lane's two long rows of sums need would take several times as long as its products.
#pragma once

#include "../double_mma.cuh"
#include "../matrix.cuh"
#include "operands.cuh"

namespace warpcheck::kernels::hopper {

// sums += a * b over the step from `term`, read from global memory. `sums` starts at (row, col).
//
// The order of terms and columns within an mma is free, and is chosen so that lanes load whole packs: member
// m takes terms 4m to 4m + 3 of every 16, and group g a pack of the columns that member g / 2 sums.
template <int side, bool aligned>
__device__ void multiply_doubles(Sums<float, width, side>& sums, const Matrices<float, aligned>& matrices,
                                 int row, int col, int term) {
  constexpr int size = Pack<float>::size;
  term += lane_member() * size;
  col += lane_group() % 2 * width + lane_group() / 2 * size;
  // Unrolled, this loop would slow the usual steps. So it sums into the first two packs, and rotates them
  // all.
#pragma unroll 1
  for (int turn = 0; turn < sums.packs / 2; ++turn, col += 2 * width) {
    double step[size][2][2] = {};  // For each place in a pack, by row and by pack.
#pragma unroll
    for (int at = 0; at < depth; at += 4 * size) {
      const Pack<float> upper = matrices.load(matrices.a, row + sums.row(0), term + at);
      const Pack<float> lower = matrices.load(matrices.a, row + sums.row(1), term + at);
#pragma unroll
      for (int k = 0; k < size; ++k) {
        const Pack<float> b = matrices.load(matrices.b, term + at + k, col);
#pragma unroll
        for (int j = 0; j < size; ++j) mma(step[j][0], step[j][1], upper.at[k], lower.at[k], b.at[j]);
      }
    }
    const auto old = sums;
#pragma unroll
    for (int i = 0; i < sums.rows; ++i) {
#pragma unroll
      for (int p = 0; p < sums.packs; ++p) {
        Pack<float>& pack = sums.at[i][(p + sums.packs - 2) % sums.packs] = old.at[i][p];
#pragma unroll
        for (int j = 0; j < size && p < 2; ++j) pack.at[j] += static_cast<float>(step[j][i][p]);
      }
    }
  }
}

}  // namespace warpcheck::kernels::hopper
