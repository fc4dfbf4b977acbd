// Cooperative groups, asynchronous copies, and libcu++'s barriers, pipelines and atomics.
// also: -G
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/semaphore>

#include "expect.h"

#pragma nv_diag_suppress static_var_with_dynamic_init

namespace cg = cooperative_groups;

constexpr int threads = 128;
constexpr int blocks = 6;
constexpr int count = threads * blocks;

__global__ void tiles(int* out) {
  const cg::thread_block block = cg::this_thread_block();
  const auto eight = cg::tiled_partition<8>(block);
  const auto two_warps = cg::tiled_partition<64>(block);
  int value = cg::reduce(eight, int(eight.thread_rank()), cg::plus<int>());
  value += cg::inclusive_scan(eight, 1) + int(cg::reduce(two_warps, 1.0F, cg::plus<float>()));
  const auto third = cg::labeled_partition(cg::tiled_partition<32>(block), threadIdx.x % 32 / 11);
  out[cg::this_grid().thread_rank()] = value + cg::reduce(third, 1, cg::plus<int>());
}

// One atomic for all the lanes that happen to be together.
__global__ void aggregate(int* next, int* slots) {
  if (threadIdx.x % 3 != 0) return;
  const cg::coalesced_group active = cg::coalesced_threads();
  int first = 0;
  if (active.thread_rank() == 0) first = atomicAdd(next, active.size());
  slots[active.shfl(first, 0) + active.thread_rank()] = 1;
}

__global__ void rotate_across_grid(int* values) {
  const cg::grid_group grid = cg::this_grid();
  const int n = grid.thread_rank();
  for (int round = 0; round < 3; ++round) {
    const int next = values[(n + threads) % count];
    grid.sync();
    values[n] = next;
    grid.sync();
  }
}

__global__ void reverse_by_group_copy(const int* in, int* out) {
  __shared__ alignas(16) int tile[threads];
  const cg::thread_block block = cg::this_thread_block();
  cg::memcpy_async(block, tile, in + blockIdx.x * threads, sizeof tile);
  cg::wait(block);
  out[blockIdx.x * threads + threadIdx.x] = tile[threads - 1 - threadIdx.x];
}

__global__ void reverse_by_barrier(const int* in, int* out) {
  __shared__ int tile[threads];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) init(&barrier, threads);
  __syncthreads();
  cuda::memcpy_async(&tile[threadIdx.x], in + blockIdx.x * threads + threadIdx.x, sizeof(int), barrier);
  barrier.arrive_and_wait();
  out[blockIdx.x * threads + threadIdx.x] = tile[threads - 1 - threadIdx.x];
}

// One block, with two tiles in flight.
__global__ void reverse_by_pipeline(const int* in, int* out) {
  __shared__ int stages[2][threads];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  auto pipeline = cuda::make_pipeline(cg::this_thread_block(), &state);
  for (int done = 0, fetched = 0; done < blocks; ++done) {
    for (; fetched < blocks && fetched < done + 2; ++fetched) {
      pipeline.producer_acquire();
      cuda::memcpy_async(&stages[fetched % 2][threadIdx.x], in + fetched * threads + threadIdx.x, sizeof(int),
                         pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    out[done * threads + threadIdx.x] = stages[done % 2][threads - 1 - threadIdx.x];
    pipeline.consumer_release();
  }
}

__device__ cuda::binary_semaphore<cuda::thread_scope_device> semaphore{1};

__global__ void count_under_locks(int* lock, int* totals) {
  if (threadIdx.x % 16 != 0) return;
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  totals[0] += 1;
  __threadfence();
  atomicExch(lock, 0);
  semaphore.acquire();
  totals[1] += 2;
  semaphore.release();
}

// Each block waits for the one after it.
__global__ void relay(int* flags, int* values) {
  using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;
  const int own = blockIdx.x;
  const bool last = own + 1 == gridDim.x;
  while (threadIdx.x == 0 && !last && Flag(flags[own + 1]).load(cuda::memory_order_acquire) == 0) {
  }
  __syncthreads();
  values[own * threads + threadIdx.x] = last ? 0 : values[(own + 2) * threads - 1 - threadIdx.x] + 1;
  __syncthreads();
  if (threadIdx.x == 0) Flag(flags[own]).store(1, cuda::memory_order_release);
}

int main() {
  const auto zeros = [](int size) { return std::vector<int>(size); };
  const DeviceArray<int> in(tabulate<int>(count, [](int n) { return n; }));
  const DeviceArray<int> out(count);
  tiles<<<blocks, threads>>>(out);
  EXPECT(out.read() ==
         tabulate<int>(count, [](int n) { return 28 + n % 8 + 1 + 64 + (n % 32 < 22 ? 11 : 10); }));

  const DeviceArray<int> slots(zeros(43 * blocks));
  aggregate<<<blocks, threads>>>(DeviceArray(zeros(1)), slots);
  EXPECT(slots.read() == std::vector<int>(43 * blocks, 1));

  for (const auto kernel : {reverse_by_group_copy, reverse_by_barrier, reverse_by_pipeline}) {
    OK(cudaMemset(out, 0, count * sizeof(int)));
    kernel<<<kernel == reverse_by_pipeline ? 1 : blocks, threads>>>(in, out);
    EXPECT(out.read() == tabulate<int>(count, [](int n) { return n ^ (threads - 1); }));
  }

  const DeviceArray<int> totals(zeros(2));
  count_under_locks<<<blocks, threads>>>(DeviceArray(zeros(1)), totals);
  EXPECT(totals.read() == (std::vector{count / 16, count / 8}));

  relay<<<blocks, threads>>>(DeviceArray(zeros(blocks)), out);
  EXPECT(out.read() == tabulate<int>(count, [](int n) { return blocks - 1 - n / threads; }));

  int* values = in;
  void* arguments[] = {&values};
  OK(cudaLaunchCooperativeKernel(rotate_across_grid, blocks, threads, arguments));
  EXPECT(in.read() == tabulate<int>(count, [](int n) { return (n + 3 * threads) % count; }));
}
