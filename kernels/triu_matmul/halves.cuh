// Float32 products on the float16 tensor cores.
//
// A slab is scaled by a power of two, and each value is split into two halves: high + low / 2^11. That keeps
// it to 2^-22, and three products of halves stand for one of floats, as in three-term TF32 splitting but at
// twice the rate. Halves span only 2^28 at that precision, so a slab with a wider range, an Inf or a NaN is
// multiplied without them.
#pragma once

#include <cuda_fp16.h>

#include <cfloat>
#include <cstdint>

#include "matrix.cuh"

namespace warpcheck::kernels::halves {

inline constexpr float low_weight = 0x1p-11F;
// Scaled magnitudes lie in [2^-14, 2^15], where a half is normal and cannot round to Inf.
inline constexpr int max_exponent = 14;
inline constexpr float min_magnitude = 0x1p-14F;

template <class Integer>
__device__ Integer warp_max(Integer value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(~0U, value);
#else
  for (int offset = warp_size / 2; offset > 0; offset /= 2) {
    value = max(value, __shfl_xor_sync(~0U, value, offset));
  }
  return value;
#endif
}

// The bits of the float just below |x|, or of Inf or NaN itself. They order floats by magnitude, and zero
// gives a negative number: first as an int, last as an unsigned one. It is PTX so that no compiler flag can
// flush it.
__device__ inline int rank(float x) {
  float below;
  asm("sub.rz.f32 %0, %1, 0f00000001;" : "=f"(below) : "f"(fabsf(x)));
  return __float_as_int(below);
}

// The factor that brings a warp's slab into the range of halves. Its inverse goes to `scale`, or NaN if there
// is no such factor.
__device__ inline float store_scale(const Strip<float>& strip, float& scale) {
  // Two of each, for shorter chains of dependent instructions.
  int largest[2] = {-1, -1};
  unsigned smallest[2] = {~0U, ~0U};
#pragma unroll
  for (const Pack<float>& pack : strip.row) {
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const int x = rank(pack.at[2 * i]);
      const int y = rank(pack.at[2 * i + 1]);
      largest[i] = max(largest[i], max(x, y));
      smallest[i] = min(smallest[i], min(static_cast<unsigned>(x), static_cast<unsigned>(y)));
    }
  }
  const int top = warp_max(max(largest[0], largest[1]));
  const unsigned bottom = ~warp_max(~min(smallest[0], smallest[1]));

  constexpr int bias = 127;
  constexpr int fraction_bits = 23;
  const int exponent = top < 0 ? 0 : max((top >> fraction_bits) - bias - max_exponent, 1 - bias);
  const float inverse = __int_as_float((bias + exponent) << fraction_bits);
  const bool fits =
      top <= __float_as_int(FLT_MAX) && bottom >= static_cast<unsigned>(rank(min_magnitude * inverse));
  if (lane_id() == 0) scale = fits ? inverse : NAN;
  return __int_as_float((bias - exponent) << fraction_bits);
}

// Two values that are consecutive terms, as the tensor cores take them.
struct Pair {
  uint32_t high;
  uint32_t low;
};

__device__ inline uint32_t bits_of(__half2 pair) {
  uint32_t bits;
  memcpy(&bits, &pair, sizeof bits);
  return bits;
}

__device__ inline Pair split(float x, float y, float factor) {
  x *= factor;
  y *= factor;
  const __half2 high = __floats2half2_rn(x, y);
  const __half2 low =
      __floats2half2_rn((x - __low2float(high)) / low_weight, (y - __high2float(high)) / low_weight);
  return {bits_of(high), bits_of(low)};
}

// The eight terms of a strip's column.
__device__ inline void split_column(const Strip<float>& strip, int col, float factor, uint4& high,
                                    uint4& low) {
  const auto terms = [&](int i) { return split(strip.row[i].at[col], strip.row[i + 1].at[col], factor); };
  const Pair pairs[] = {terms(0), terms(2), terms(4), terms(6)};
  high = {pairs[0].high, pairs[1].high, pairs[2].high, pairs[3].high};
  low = {pairs[0].low, pairs[1].low, pairs[2].low, pairs[3].low};
}

// Whether the product of two slabs' scales can turn sums of halves back into floats.
__device__ inline bool is_usable(float scale) { return scale >= FLT_MIN && scale <= FLT_MAX; }

}  // namespace warpcheck::kernels::halves
