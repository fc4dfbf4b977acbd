// The functions of cuda_fp16.h, cuda_bf16.h and cuda_fp8.h, and the integer intrinsics.
// also: -G
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cmath>

#include "expect.h"

// nvcc 13.4 cannot compile its own __dp4a under -G.
#if defined(__CUDACC_DEBUG__) && __CUDACC_VER_MAJOR__ == 13 && __CUDACC_VER_MINOR__ >= 4
__device__ int dot_of_bytes(int a, int b, int c) {
  asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(c) : "r"(a), "r"(b));
  return c;
}
#define __dp4a dot_of_bytes
#endif

// clang-format off
#define HALVES(X) \
  X(a + b, x + y) X(a - b, x - y) X(a * b, x * y) X(a / b, x / y) X(__hfma(a, b, a), x * y + x) X(__hmax(a, b), y) \
  X(__habs(-a), x) X(hexp(a), exp(x)) X(hexp2(b), exp2(y)) X(hexp10(a), exp10(x)) X(hlog(b), log(y)) \
  X(hlog2(b), log2(y)) X(hlog10(b), log10(y)) X(hsin(b), sin(y)) X(hcos(b), cos(y)) X(hsqrt(b), sqrt(y)) \
  X(hrsqrt(b), 1 / sqrt(y)) X(hrcp(b), 1 / y) X(hfloor(b), floor(y)) X(hceil(b), ceil(y)) X(htrunc(b), trunc(y)) \
  X(a < b, 1) X(__hisnan(a), 0) X((pair * pair).y, y * y) X(__hfma2(pair, pair, pair).x, x * x + x) \
  X(__lowhigh2highlow(pair).x, y) X(h2exp(pair).x, exp(x)) X(h2sqrt(pair).y, sqrt(y)) X(__hgt2(pair, -pair).y, 1) \
  X(__hcmadd(pair, pair, pair).y, 2 * x * y + y) X(__shfl_xor_sync(~0U, __shfl_xor_sync(~0U, pair, 1), 1).y, y) \
  X(T(__nv_fp8_e4m3(floorf(b))), floor(y)) X(T(__nv_fp8_e5m2(floorf(b))), floor(y))
#define INTEGERS(X) \
  X(__popc(n * 7), __builtin_popcount(n * 7)) X(__clzll(n + 1), __builtin_clzll(n + 1)) X(__ffs(n), __builtin_ffs(n)) \
  X(__brev(__brev(n) >> 1), 2 * n) X(__byte_perm(n, 1, 0x7740), n + 256) X(__funnelshift_l(1U << 31, n, 1), 2 * n + 1) \
  X(__umulhi(n << 20, 1 << 14), 4 * n) X(__mul64hi(-1LL << 40, 1LL * n << 24), -n) X(__mul24(n, -3), -3 * n) \
  X(__hadd(n, 3), (n + 3) / 2) X(__sad(n, 9, 1), abs(n - 9) + 1) X(__dp4a(n, 0x0102, 5), 2 * n + 5) \
  X(__vadd4(n, 0x1FF), 256 + (n + 255) % 256) X(__vmaxs2(n, 7), n > 7 ? n : 7) X(__vabsdiffu4(n, 9), abs(n - 9)) \
  X(__vcmpgtu4(n, 9), n > 9 ? 255 : 0) X(__vsubss2(n, 0x8000), 0x7FFF) X(__vsadu4(n, 0x0300), n + 3) \
  X(__viaddmax_s32(n, 1, 9), n > 8 ? n + 1 : 9) X(__vimin3_s16x2(n, 20, 30), n < 20 ? n : 20) \
  X(__fns(0xF0, 0, 1 + n % 4), 4 + n % 4) X(int((__int128(n) << 70) / (__int128(n + 1) << 66)), 16 * n / (n + 1))
// clang-format on

constexpr int count = 32;
constexpr int most_functions = 64;

template <class T, class Pair>
__global__ void evaluate(float* results, float* total) {
  const int n = threadIdx.x;
  const T a = (n + 1) / 64.0F;
  const T b = 1 + n / 8.0F;
  const Pair pair(a, b);
  results += n * most_functions;
#define X(device, host) *results++ = float(device);
  HALVES(X)
  INTEGERS(X)
#undef X
  __shared__ Pair sums[2];
  if (n < 2) sums[n] = Pair(T(0), T(0));
  __syncthreads();
  atomicAdd(&sums[0], Pair(T(1), T(2)));
  atomicAdd(&sums[1].y, T(4));
  __syncthreads();
  if (n == 0) *total = float(sums[0].x) + float(sums[0].y) + float(sums[1].y);
}

template <class T, class Pair>
void check(double tolerance) {
  const DeviceArray<float> results(std::vector<float>(count * most_functions));
  const DeviceArray<float> total(1);
  evaluate<T, Pair><<<1, count>>>(results, total);
  EXPECT(total.read()[0] == 7 * count);
  const std::vector<float> all = results.read();
  for (int n = 0; n < count; ++n) {
    const double x = (n + 1) / 64.0;
    const double y = 1 + n / 8.0;
    const float* got = &all[n * most_functions];
#define X(device, host) EXPECT(std::abs(*got++ - (host)) <= tolerance * (1 + std::abs(double(host))));
    HALVES(X)
#undef X
#define X(device, host) EXPECT(*got++ == float(host));
    INTEGERS(X)
#undef X
  }
}

int main() {
  check<__half, __half2>(0x1p-10);
  check<__nv_bfloat16, __nv_bfloat162>(0x1p-7);
}
