// Float32 products by mma.sync, on values that are split into halves.
#pragma once

#include <cstdint>

#include "halves.cuh"
#include "matrix.cuh"

namespace warpcheck::kernels {
namespace halves {

// sums += a * b for 16 x 16 and 16 x 8 halves (PTX ISA, "Matrix Fragments for mma.m16n8k16").
__device__ inline void mma(float (&sums)[4], uint4 a, uint32_t b0, uint32_t b1) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
#else
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%8}, {%0,%1,%2,%3};\n"
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%6,%7}, {%9}, {%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
#endif
}

// The same over 32 terms.
__device__ inline void mma(float (&sums)[4], const uint4 (&a)[2], uint4 b) {
  mma(sums, a[0], b.x, b.y);
  mma(sums, a[1], b.z, b.w);
}

}  // namespace halves

// A slab in shared memory, as four fragments for each lane.
//
// The order of rows, columns and terms within an mma is free, and is chosen so that a strip splits into whole
// fragments: member m of a group takes terms 8m to 8m + 7, and rows and columns fall as in Sums.
class FloatSlab {
 public:
  // Fragment 2i + h holds rows 2i and 2i + 1 of a group, and half h of a member's terms.
  __device__ void store_a(const Strip<float>& strip) {
    const float factor = halves::store_scale(strip, scale_);
    const int member = lane_id() % 8 / 2;
    const int half = lane_id() % 2;
#pragma unroll
    for (int i = 0; i < strip.rows; i += 2) {
      const auto& upper = strip.row[i].at;
      const auto& lower = strip.row[i + 1].at;
      const int group = lane_id() / 8 * 2 + i / 4;
      store(i % 4 + half, a_slot(group * 4 + member, half), halves::split(upper[0], upper[1], factor),
            halves::split(lower[0], lower[1], factor), halves::split(upper[2], upper[3], factor),
            halves::split(lower[2], lower[3], factor));
    }
  }

  // Fragment j holds column j of a pack, and all of a member's terms.
  __device__ void store_b(const Strip<float>& strip) {
    const float factor = halves::store_scale(strip, scale_);
    const int slot = b_slot(lane_id() % 8, lane_id() / 8);
#pragma unroll
    for (int j = 0; j < Pack<float>::size; ++j)
      halves::split_column(strip, j, factor, high_[j][slot], low_[j][slot]);
  }

  // sums[s] += a[s] * b, where a[0] starts at (row, term) and b at (term, col).
  template <int squares, bool aligned>
  __device__ static void multiply(Sums<float> (&sums)[squares], const FloatSlab* a, const FloatSlab& b,
                                  const Matrices<float, aligned>& matrices, int row, int col, int term) {
    float scales[squares];
    bool fits = true;
#pragma unroll
    for (int s = 0; s < squares; ++s) {
      scales[s] = a[s].scale_ * b.scale_;
      fits &= halves::is_usable(scales[s]);
    }
    if (__builtin_expect(fits, true)) {
      multiply_halves(sums, a, b, scales);
    } else {
      multiply_floats(sums, matrices, row, col, term);
    }
  }

 private:
  // These permutations spare both the stores and the loads from bank conflicts.
  __device__ static int a_slot(int lane, int half) { return lane ^ (half * 4); }
  __device__ static int b_slot(int pack, int member) { return member * 8 + (pack ^ member); }

  __device__ void store(int fragment, int slot, halves::Pair x, halves::Pair y, halves::Pair z,
                        halves::Pair w) {
    high_[fragment][slot] = {x.high, y.high, z.high, w.high};
    low_[fragment][slot] = {x.low, y.low, z.low, w.low};
  }

  template <int squares>
  __device__ static void multiply_halves(Sums<float> (&sums)[squares], const FloatSlab* a, const FloatSlab& b,
                                         const float (&scales)[squares]) {
    uint4 b_high[4];
    uint4 b_low[4];
    const int slot = b_slot(lane_group() / 2 + lane_group() % 2 * 4, lane_member());
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      b_high[j] = b.high_[j][slot];
      b_low[j] = b.low_[j][slot];
    }
    const int slots[] = {a_slot(lane_id(), 0), a_slot(lane_id(), 1)};
#pragma unroll
    for (int s = 0; s < squares; ++s) {
#pragma unroll
      for (int i = 0; i < Sums<float>::rows; i += 2) {
        const uint4 a_high[] = {a[s].high_[i][slots[0]], a[s].high_[i + 1][slots[1]]};
        const uint4 a_low[] = {a[s].low_[i][slots[0]], a[s].low_[i + 1][slots[1]]};
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          // The tensor cores truncate their sums, which would bias a long one. So each step starts from zero.
          float step[4] = {};
          halves::mma(step, a_high, b_low[j]);
          halves::mma(step, a_low, b_high[j]);
#pragma unroll
          for (float& value : step) value *= halves::low_weight;
          halves::mma(step, a_high, b_high[j]);
#pragma unroll
          for (int e = 0; e < 4; ++e) {
            float& sum = sums[s].at[i + e / 2][e % 2].at[j];
            sum = fmaf(step[e], scales[s], sum);
          }
        }
      }
    }
  }

  // What stands in where halves cannot. It reads global memory.
  template <int squares, bool aligned>
  __device__ static void multiply_floats(Sums<float> (&sums)[squares],
                                         const Matrices<float, aligned>& matrices, int row, int col,
                                         int term) {
    using Share = Sums<float>;
    constexpr int size = Pack<float>::size;
    const int end = min(term + slab_depth<float>, matrices.n);
#pragma unroll 1
    for (; term < end; term += size) {
      Pack<float> b[size][Share::packs];
#pragma unroll
      for (int k = 0; k < size; ++k) {
#pragma unroll
        for (int p = 0; p < Share::packs; ++p)
          b[k][p] = matrices.load(matrices.b, term + k, col + Share::col(p));
      }
      Pack<float> a[squares * Share::rows];
#pragma unroll
      for (int i = 0; i < squares * Share::rows; ++i) {
        a[i] =
            matrices.load(matrices.a, row + i / Share::rows * slab_side + Share::row(i % Share::rows), term);
      }
#pragma unroll
      for (int i = 0; i < squares * Share::rows; ++i) {
#pragma unroll
        for (int j = 0; j < Share::packs * size; ++j) {
          float& sum = sums[i / Share::rows].at[i % Share::rows][j / size].at[j % size];
#pragma unroll
          for (int k = 0; k < size; ++k) sum = fmaf(a[i].at[k], b[k][j / size].at[j % size], sum);
        }
      }
    }
  }

  uint4 high_[4][warp_size];
  uint4 low_[4][warp_size];
  float scale_;  // What the halves must be multiplied by. NaN if they are of no use.
};

}  // namespace warpcheck::kernels
