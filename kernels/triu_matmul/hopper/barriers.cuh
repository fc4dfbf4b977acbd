// How the warps of a block wait for copies and for each other on sm_90.
#pragma once

#include <cstdint>

#include "../../common/portable.h"

namespace warpcheck::kernels::hopper {

inline constexpr int warpgroup_warps = 4;

__device__ inline uint32_t shared_address(const void* data) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(data));
}

// A barrier in shared memory, whose phase ends with its arrivals and the bytes that it was told to expect.
class Mbarrier {
 public:
  __device__ void init(int arrivals) {
    asm volatile(
        "mbarrier.init.shared::cta.b64 [%0], %1;\n"
        "fence.mbarrier_init.release.cluster;" ::"r"(shared_address(this)),
        "r"(arrivals)
        : "memory");
  }

  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }

  // Also an arrival.
  __device__ void expect(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)),
                 "r"(bytes)
                 : "memory");
  }

  // Has TMA copy from global to shared memory, and count the bytes here.
  __device__ void copy(void* target, const void* source, int bytes) {
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
            shared_address(target)),
        "l"(__cvta_generic_to_global(source)), "r"(bytes), "r"(shared_address(this))
        : "memory");
  }

  // Phases count from 0, and phase -1 is over from the start. The barrier knows only a phase's parity, so
  // the phase before must be over already.
  __device__ void wait(int phase) {
    uint32_t over = 0;
    do {
      asm volatile(
          "{.reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.b32 %0, 1, 0, p;}"
          : "=r"(over)
          : "r"(shared_address(this)), "r"(phase & 1)
          : "memory");
    } while (over == 0);
  }

 private:
  uint64_t state_;
};

// Warpgroups 0 and 1 take turns, each on a named barrier of its own.
inline constexpr int turn_threads = 2 * warpgroup_warps * warp_size;

__device__ inline void await_turn(int warpgroup) {
  asm volatile("bar.sync %0, %1;" ::"r"(1 + warpgroup), "n"(turn_threads) : "memory");
}

__device__ inline void give_turn(int warpgroup) {
  asm volatile("bar.arrive %0, %1;" ::"r"(1 + warpgroup), "n"(turn_threads) : "memory");
}

}  // namespace warpcheck::kernels::hopper
