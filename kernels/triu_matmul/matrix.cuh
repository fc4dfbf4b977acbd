// Square matrices in global memory, and the shares of them that a lane holds in registers.
#pragma once

#include <cstdint>

#include "../common/pack.cuh"
#include "../common/portable.h"

namespace warpcheck::kernels {

// A slab is what one warp loads in one step: 32 rows of a, or 32 columns of b, by 128 bytes of terms.
inline constexpr int slab_side = 32;
template <class T>
inline constexpr int slab_depth = 128 / sizeof(T);

__device__ inline int lane_id() { return static_cast<int>(threadIdx.x % warp_size); }

// The shuffle tells the compiler that the lanes agree, so that it can drop its checks for divergence.
__device__ inline int warp_id() { return __shfl_sync(~0U, static_cast<int>(threadIdx.x / warp_size), 0); }

// The tensor cores arrange a warp as 8 groups of 4 members.
__device__ inline int lane_group() { return lane_id() / 4; }
__device__ inline int lane_member() { return lane_id() % 4; }

// A lane's share of a slab: one pack from each of 8 consecutive rows. Neighbouring lanes lie along a row.
template <class T>
struct Strip {
  static constexpr int rows = 8;
  Pack<T> row[rows];

  // Where the strip starts in a slab that is `width` elements wide.
  __device__ static int first_row(int width) { return lane_id() / (width / Pack<T>::size) * rows; }
  __device__ static int first_col(int width) { return lane_id() % (width / Pack<T>::size) * Pack<T>::size; }
};

// A lane's share of the part of the product that its warp computes.
template <class T, int warp_rows = slab_side, int warp_cols = slab_side>
struct Sums {
  static constexpr int rows = warp_rows / 8;
  static constexpr int packs = warp_cols / (4 * Pack<T>::size);
  Pack<T> at[rows][packs];

  __device__ static int row(int i) { return lane_group() * rows + i; }
  __device__ static int col(int pack) { return (pack * 4 + lane_member()) * Pack<T>::size; }

  // A sum there may be 0 * Inf.
  __device__ void clear_below_diagonal(int first_row, int first_col) {
#pragma unroll
    for (int i = 0; i < rows; ++i) {
#pragma unroll
      for (int p = 0; p < packs; ++p) {
#pragma unroll
        for (int j = 0; j < Pack<T>::size; ++j) {
          if (first_col + col(p) + j < first_row + row(i)) at[i][p].at[j] = 0;
        }
      }
    }
  }
};

// The three n x n matrices. Past their edges, loads give zero and stores do nothing. `aligned` says whether
// every row of all three starts a pack.
template <class T, bool aligned>
struct Matrices {
  const T* a;
  const T* b;
  T* c;
  int n;

  __device__ Pack<T> load(const T* matrix, int row, int col) const {
    return load_first<aligned>(matrix + int64_t{row} * n + col, row < n ? n - col : 0);
  }

  __device__ void store(int row, int col, const Pack<T>& pack) const {
    store_first<aligned>(c + int64_t{row} * n + col, pack, row < n ? n - col : 0);
  }

  // This lane's share of the slab that starts at (row, col).
  template <int width>
  __device__ Strip<T> load_strip(const T* matrix, int row, int col) const {
    constexpr int height = slab_side * slab_depth<T> / width;
    const bool inside = row + height <= n && col + width <= n;
    row += Strip<T>::first_row(width);
    col += Strip<T>::first_col(width);
    const T* data = matrix + int64_t{row} * n + col;
    const int rows = col < n ? n - row : 0;
    Strip<T> strip;
    if (!aligned && inside) {
#pragma unroll
      for (int i = 0; i < strip.rows; ++i) strip.row[i] = load_pack<aligned>(data + i * n);
    } else {
#pragma unroll
      for (int i = 0; i < strip.rows; ++i, data += n) {
        strip.row[i] = i < rows ? load_first<aligned>(data, greater(n - col, 1)) : Pack<T>{};
      }
    }
    return strip;
  }

  template <int height, int width>
  __device__ void store_sums(const Sums<T, height, width>& sums, int row, int col) const {
#pragma unroll
    for (int i = 0; i < sums.rows; ++i) {
#pragma unroll
      for (int p = 0; p < sums.packs; ++p) store(row + sums.row(i), col + sums.col(p), sums.at[i][p]);
    }
  }

  // Each of `threads` threads writes its share of zeros to the square that starts at (row, col).
  template <int side, int threads>
  __device__ void clear_tile(int row, int col, int thread) const {
    // Neighbouring lanes write neighbouring memory, whatever a lane can write at once.
    constexpr int run = aligned ? Pack<T>::size : 1;
    const int end = min(side, n - row) * side;
    for (int at = thread * run; at < end; at += threads * run) {
      store_first<aligned>(c + int64_t{row + at / side} * n + col + at % side, {}, run);
    }
  }
};

}  // namespace warpcheck::kernels
