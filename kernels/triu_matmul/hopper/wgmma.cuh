// A warpgroup's asynchronous product of halves in shared memory, on sm_90a.
#pragma once

#include <cstdint>

#include "barriers.cuh"

namespace warpcheck::kernels::hopper::wgmma {

// An operand is rows of 64 halves. A row's 16-byte chunks are permuted so that those of eight rows cover
// every bank, and the operand starts such a group (PTX ISA, "Shared Memory Matrix Layout").
inline constexpr int row_bytes = 128;
inline constexpr int group_bytes = 8 * row_bytes;
// The terms of one instruction.
inline constexpr int depth = 16;

__device__ inline int offset_of(int row, int term) { return row * row_bytes + (2 * term ^ row % 8 * 16); }

// PTX ISA, "Matrix Descriptor Format". Its addresses count 16 bytes, in 14 bits.
__device__ inline uint64_t descriptor(const void* operand, int term) {
  constexpr uint64_t swizzle_128_bytes = uint64_t{1} << 62;
  constexpr uint64_t stride = uint64_t{group_bytes / 16} << 32;
  return swizzle_128_bytes | stride | (shared_address(operand) / 16 % (1 << 14) + term / 8);
}

// Must come between other uses of an accumulator's registers and its next product.
__device__ inline void fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
// For all that was committed.
__device__ inline void wait() { asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory"); }

#define WARPCHECK_4(use, i) use(at[i]), use(at[i + 1]), use(at[i + 2]), use(at[i + 3])
#define WARPCHECK_16(use, i) \
  WARPCHECK_4(use, i), WARPCHECK_4(use, i + 4), WARPCHECK_4(use, i + 8), WARPCHECK_4(use, i + 12)
#define WARPCHECK_WGMMA(columns, operands, ...)                                                         \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #columns                                             \
               "k16.f32.f16.f16 {"                                                                      \
               "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23," \
               "%24,%25,%26,%27,%28,%29,%30,%31" operands ", 1, 1, 0, 0;"                               \
               : __VA_ARGS__                                                                            \
               : "l"(a), "l"(b), "n"(int{adds}))
#define WARPCHECK_64_COLUMNS(use) \
  WARPCHECK_WGMMA(64, "}, %32, %33, %34", WARPCHECK_16(use, 0), WARPCHECK_16(use, 16))
#define WARPCHECK_128_COLUMNS(use)                                                                    \
  WARPCHECK_WGMMA(128,                                                                                \
                  ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,%48,%49,%50,%51," \
                  "%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63}, %64, %65, %66",                  \
                  WARPCHECK_16(use, 0), WARPCHECK_16(use, 16), WARPCHECK_16(use, 32), WARPCHECK_16(use, 48))

// A thread's share of 64 x `columns` sums (PTX ISA, "Register Fragments for wgmma.m64nNk16").
template <int columns>
struct Accumulator {
  static_assert(columns == 64 || columns == 128);
  float at[columns / 2];

  // Starts at = a * b, or at += a * b, for operands of 64 rows and of `columns` rows.
  template <bool adds>
  __device__ void start(const void* a_rows, const void* b_rows) {
    issue<adds>(descriptor(a_rows, 0), descriptor(b_rows, 0));
#pragma unroll
    for (int term = depth; term < row_bytes / 2; term += depth) {
      issue<true>(descriptor(a_rows, term), descriptor(b_rows, term));
    }
  }

  // After wait(), it keeps the compiler from reading the sums any earlier.
  __device__ void pin() {
#pragma unroll
    for (float& sum : at) asm volatile("" : "+f"(sum)::"memory");
  }

 private:
  template <bool adds>
  __device__ void issue(uint64_t a, uint64_t b) {
    if constexpr (columns == 64 && adds) WARPCHECK_64_COLUMNS("+f");
    if constexpr (columns == 64 && !adds) WARPCHECK_64_COLUMNS("=f");
    if constexpr (columns == 128 && adds) WARPCHECK_128_COLUMNS("+f");
    if constexpr (columns == 128 && !adds) WARPCHECK_128_COLUMNS("=f");
  }
};

#undef WARPCHECK_128_COLUMNS
#undef WARPCHECK_64_COLUMNS
#undef WARPCHECK_WGMMA
#undef WARPCHECK_16
#undef WARPCHECK_4

}  // namespace warpcheck::kernels::hopper::wgmma
