// Float64 products, on the tensor cores where the card has them.
#pragma once

#include "double_mma.cuh"
#include "matrix.cuh"

namespace warpcheck::kernels {

// A slab in shared memory.
class DoubleSlab {
 public:
  __device__ void store_a(const Strip<double>& strip) {
#pragma unroll
    for (int i = 0; i < strip.rows; ++i) {
      pack_at(a_index(strip.first_row(depth) + i, strip.first_col(depth))) = strip.row[i];
    }
  }

  __device__ void store_b(const Strip<double>& strip) {
#pragma unroll
    for (int i = 0; i < strip.rows; ++i) {
      pack_at(b_index(strip.first_row(slab_side) + i, strip.first_col(slab_side))) = strip.row[i];
    }
  }

  // sums[s] += a[s] * b. The other arguments serve FloatSlab.
  template <int squares, bool aligned>
  __device__ static void multiply(Sums<double> (&sums)[squares], const DoubleSlab* a, const DoubleSlab& b,
                                  const Matrices<double, aligned>&, int, int, int) {
#pragma unroll
    for (int term = 0; term < depth; term += 4) {
#pragma unroll
      for (int s = 0; s < squares; ++s) {
#pragma unroll
        for (int i = 0; i < Sums<double>::rows; i += 2) {
#pragma unroll
          for (int p = 0; p < Sums<double>::packs; ++p) add_four_terms(sums[s], a[s], b, i, p, term);
        }
      }
    }
  }

 private:
  static constexpr int depth = slab_depth<double>;
  // With this padding, and the rows of a in the order that the groups read them, no access has a bank
  // conflict.
  static constexpr int padding = 4;

  __device__ static int a_index(int row, int term) {
    return (row % 4 * 8 + row / 4) * (depth + padding) + term;
  }
  __device__ static int b_index(int term, int col) { return term * (slab_side + padding) + col; }

  __device__ Pack<double>& pack_at(int index) { return reinterpret_cast<Pack<double>&>(values_[index]); }

  // For pack p of rows i and i + 1 of every lane.
  __device__ static void add_four_terms(Sums<double>& sums, const DoubleSlab& a, const DoubleSlab& b, int i,
                                        int p, int term) {
    auto& upper = sums.at[i][p].at;
    auto& lower = sums.at[i + 1][p].at;
#if __CUDA_ARCH__ >= 800
    const double a_upper = a.values_[a_index(sums.row(i), term + lane_member())];
    const double a_lower = a.values_[a_index(sums.row(i + 1), term + lane_member())];
    const double b_value = b.values_[b_index(term + lane_member(), p * 8 + lane_group())];
    mma(upper, lower, a_upper, a_lower, b_value);
#else
#pragma unroll 1
    for (int k = term; k < term + 4; ++k) {
#pragma unroll
      for (int j = 0; j < 2; ++j) {
        const double b_value = b.values_[b_index(k, sums.col(p) + j)];
        upper[j] = fma(a.values_[a_index(sums.row(i), k)], b_value, upper[j]);
        lower[j] = fma(a.values_[a_index(sums.row(i + 1), k)], b_value, lower[j]);
      }
    }
#endif
  }

  alignas(Pack<double>) double values_[slab_side * (depth + padding)];
};

}  // namespace warpcheck::kernels
