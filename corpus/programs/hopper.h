// Hopper's instructions, one to a function, for the kernels here and in ../right.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <cstdint>

#define PTX(...) asm volatile(__VA_ARGS__ : "memory")

__device__ inline uint32_t shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ inline uint32_t cluster_rank() {
  uint32_t rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

// The address of the same variable in another block of the cluster.
__device__ inline uint32_t in_block(const void* pointer, uint32_t rank) {
  uint32_t address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(pointer)), "r"(rank));
  return address;
}

__device__ inline void cluster_sync() { PTX("barrier.cluster.arrive; barrier.cluster.wait;" ::); }
__device__ inline void relaxed_cluster_sync() {
  PTX("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::);
}
__device__ inline void fence_init() { PTX("fence.mbarrier_init.release.cluster;" ::); }
__device__ inline void fence_proxy() { PTX("fence.proxy.async.shared::cta;" ::); }

struct Mbarrier {
  __device__ void init(int count) {
    PTX("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(count));
  }
  __device__ void arrive() { PTX("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(this))); }
  __device__ void arrive_in(uint32_t rank) {
    PTX("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(in_block(this, rank)));
  }
  __device__ void expect(int bytes) {
    PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes));
  }
  __device__ bool try_wait(int parity) {
    uint32_t done;
    PTX("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
        : "=r"(done)
        : "r"(shared_address(this)), "r"(parity));
    return done != 0;
  }
  __device__ void wait(int parity) {
    while (!try_wait(parity)) {
    }
  }

  uint64_t state;
};

__device__ inline void load_box(void* to, const CUtensorMap& map, int x, int y, int z, Mbarrier& barrier) {
  PTX("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4}], "
      "[%5];" ::"r"(shared_address(to)),
      "l"(&map), "r"(x), "r"(y), "r"(z), "r"(shared_address(&barrier)));
}

__device__ inline void multicast_box(void* to, const CUtensorMap& map, int x, int y, int z, Mbarrier& barrier,
                                     uint16_t blocks) {
  PTX("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
      " [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(shared_address(to)),
      "l"(&map), "r"(x), "r"(y), "r"(z), "r"(shared_address(&barrier)), "h"(blocks));
}

__device__ inline void store_box(const CUtensorMap& map, int x, int y, int z, const void* from) {
  PTX("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];" ::"l"(&map), "r"(x),
      "r"(y), "r"(z), "r"(shared_address(from)));
}

__device__ inline void commit_stores() { PTX("cp.async.bulk.commit_group;" ::); }
__device__ inline void wait_for_stores() { PTX("cp.async.bulk.wait_group.read 0;" ::); }

// Of a K-major tile whose rows of 64 bytes are swizzled.
__device__ inline uint64_t describe_tile(const void* tile) {
  return (shared_address(tile) & 0x3FFFF) >> 4 | uint64_t{8 * 64 / 16} << 32 | uint64_t{2} << 62;
}

// A warpgroup's 64 x 32 sums.
struct Sums {
  static constexpr int count = 16;

  // Adds 16 terms of bfloat16 to each.
  __device__ void add(const void* a, const void* b) {
    PTX("wgmma.mma_async.sync.aligned.m64n32k16.f32.bf16.bf16"
        " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15}, %16, %17, 1, 1, 1, 0, 0;"
        : "+f"(v[0]), "+f"(v[1]), "+f"(v[2]), "+f"(v[3]), "+f"(v[4]), "+f"(v[5]), "+f"(v[6]), "+f"(v[7]),
          "+f"(v[8]), "+f"(v[9]), "+f"(v[10]), "+f"(v[11]), "+f"(v[12]), "+f"(v[13]), "+f"(v[14]), "+f"(v[15])
        : "l"(describe_tile(a)), "l"(describe_tile(b)));
  }
  // Keeps the compiler from moving their uses across a wait or a fence.
  __device__ void pin() {
#pragma unroll
    for (float& one : v) PTX("" : "+f"(one) :);
  }
  __device__ static int row(int n) {
    return threadIdx.x / 32 % 4 * 16 + threadIdx.x % 32 / 4 + n / 2 % 2 * 8;
  }
  __device__ static int column(int n) { return n / 4 * 8 + threadIdx.x % 4 * 2 + n % 2; }

  float v[count] = {};
};

__device__ inline void fence_products() { PTX("wgmma.fence.sync.aligned;" ::); }
__device__ inline void commit_products() { PTX("wgmma.commit_group.sync.aligned;" ::); }
template <int Pending>
__device__ void wait_for_products() {
  PTX("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending));
}

// Of `planes` matrices of bfloat16 or float32, one after the other, whose rows are `pitch` elements apart. A
// box has 32 columns, and one of bfloat16 is swizzled for describe_tile().
template <class T>
CUresult encode_map(CUtensorMap& map, T* data, uint64_t planes, uint64_t rows, uint64_t columns,
                    uint64_t pitch, uint32_t box_rows) {
  const cuuint64_t extents[]{columns, rows, planes};
  const cuuint64_t strides[]{pitch * sizeof(T), rows * pitch * sizeof(T)};
  const cuuint32_t box[]{32, box_rows, 1};
  const cuuint32_t steps[]{1, 1, 1};
  const bool halves = sizeof(T) == 2;
  return cuTensorMapEncodeTiled(&map,
                                halves ? CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 : CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
                                3, data, extents, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                                halves ? CU_TENSOR_MAP_SWIZZLE_64B : CU_TENSOR_MAP_SWIZZLE_NONE,
                                CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}
