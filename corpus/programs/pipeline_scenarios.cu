// Hopper's pipelines as libcu++ and cooperative groups write them. Marks and arguments are as in
// hopper_scenarios.cu.
// flags: -arch=sm_90a
// right: ring fence_by_issuer shuffle_before_release own_rows product
// right: round_trip fence_by_reader handover fence_by_receiver handed_back staged
// right: tally cluster_tally flag_in_cluster paced peeking
#include <cooperative_groups.h>

#include <cstring>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/ptx>

#include "expect.h"
#include "hopper.h"

// clang-format off

namespace cg = cooperative_groups;
namespace ptx = cuda::ptx;
using Barrier = cuda::barrier<cuda::thread_scope_block>;

#define RING(X) X(ring) X(fence_by_issuer) X(shuffle_before_release) X(own_rows) X(no_syncwarp_before_release) X(no_syncwarp_before_store) \
  X(no_syncwarp_after_store_wait) X(one_lane_waits) X(fence_in_one_lane) X(fence_before_writes) X(two_stores_pending) X(release_before_reads) \
  X(stale_parity) X(bytes_as_count) X(idle_waiter) X(releaser_reads_again)
#define PRODUCT(X) X(product) X(release_of_own_stage) X(release_at_home) X(no_opening_sync) X(no_closing_sync) \
  X(no_final_wait) X(tile_overrun) X(tile_underrun) X(stage_overrun)
#define TRIP(X) X(round_trip) X(fence_by_reader) X(fence_in_reader_too_soon) X(fence_in_bystander) X(shared_fence_only) X(source_overwritten) \
  X(source_stored_over) X(arrival_before_copy)
#define HANDOVER(X) X(handover) X(fence_by_receiver) X(fence_before_flag_wait) X(handed_back) X(handed_back_early) X(handed_back_after_a_look)
#define TALLY(X) X(tally) X(cluster_tally) X(flag_in_cluster) X(tally_of_cluster_scope) X(flag_beyond_cluster)
#define PACE(X) X(paced) X(unpaced) X(peeking)
#define STAGED(X) X(staged)
#define NAME(name) name,
enum Flaw { RING(NAME) PRODUCT(NAME) TRIP(NAME) HANDOVER(NAME) TALLY(NAME) PACE(NAME) STAGED(NAME) };

constexpr int stages = 3, tiles = 8, tile = 256;

// A producer warp feeds two consumer warps, each of which doubles its half of a tile and stores it from two buffers in turn.
template <Flaw flaw>
__global__ void twice(const int* in, int* out) {
  __shared__ alignas(128) int loaded[stages][2][32][4], results[2][2][32][4];
  __shared__ uint64_t full[stages], empty[stages];
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  if (threadIdx.x < stages) ptx::mbarrier_init(&full[threadIdx.x], 1), ptx::mbarrier_init(&empty[threadIdx.x], 2);
  __syncthreads();
  for (int n = 0; n < tiles; ++n) {
    const int stage = n % stages, turn = n / stages, start = (blockIdx.x + n * gridDim.x) * tile;
    if (warp >= 2) {
      if (warp == 2) while (!ptx::mbarrier_try_wait_parity(&empty[stage], (turn + 1) % 2)) {}  // stale_parity: fault hang
      if (warp == 3 && flaw == idle_waiter && n == 0) while (!ptx::mbarrier_try_wait_parity(&full[stage], 0)) {}  // idle_waiter: warning race
      if (threadIdx.x != 64) continue;
      ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full[stage], flaw == bytes_as_count ? tile : sizeof loaded[0]);
      ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, loaded[stage], in + start, sizeof loaded[0], &full[stage]);  // no_syncwarp_before_release release_before_reads releaser_reads_again: fault race
      continue;
    }
    if (flaw == stale_parity) while (!ptx::mbarrier_try_wait_parity(&full[stage], 1)) {}  // stale_parity: fault race
    else if (flaw != one_lane_waits || lane == 0 || n != 1) while (!ptx::mbarrier_try_wait_parity(&full[stage], turn % 2)) {}  // bytes_as_count: fault hang
    if (flaw == release_before_reads && lane == 0) ptx::mbarrier_arrive(&empty[stage]);
    int4 four = *reinterpret_cast<const int4*>(loaded[stage][warp][lane]);  // one_lane_waits: fault race
    if (flaw == shuffle_before_release) four.x = __shfl_sync(~0U, four.x, lane);
    else if (flaw == releaser_reads_again) for (int k = 0; k < 128 && lane == 0; ++k) ptx::fence_proxy_async(ptx::space_shared), four.x -= loaded[stage][warp][k / 4][k % 4] < 0;
    else if (flaw != no_syncwarp_before_release) __syncwarp();
    if (flaw != release_before_reads && lane == 0) ptx::mbarrier_arrive(&empty[stage]);

    const bool stores = lane == 0 || flaw == own_rows;
    if (stores) ptx::cp_async_bulk_wait_group_read(ptx::n32_t<flaw == two_stores_pending ? 2 : 1>());
    if (flaw != no_syncwarp_after_store_wait && flaw != own_rows) __syncwarp();
    if (flaw == fence_before_writes) ptx::fence_proxy_async(ptx::space_shared);
    *reinterpret_cast<int4*>(results[n % 2][warp][lane]) = {2 * four.x, 2 * four.y, 2 * four.z, 2 * four.w};  // no_syncwarp_after_store_wait two_stores_pending: fault race
    if (flaw == fence_in_one_lane ? lane == 0 : flaw != fence_before_writes && flaw != fence_by_issuer) ptx::fence_proxy_async(ptx::space_shared);
    if (flaw != no_syncwarp_before_store && flaw != own_rows) __syncwarp();
    if (!stores) continue;
    if (flaw == fence_by_issuer) ptx::fence_proxy_async(ptx::space_shared);
    ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, out + start + threadIdx.x * 4, results[n % 2][warp][lane], flaw == own_rows ? 16 : 512);  // no_syncwarp_before_store fence_in_one_lane fence_before_writes: fault race
    ptx::cp_async_bulk_commit_group();
  }
  ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
}

template <Flaw flaw>
void run_ring(int blocks) {
  const int size = blocks * tiles * tile;
  const DeviceArray in(tabulate<int>(size, [](int n) { return n; })), out((std::vector<int>(size)));
  twice<flaw><<<blocks, 128>>>(in, out);
  EXPECT(out.read() == tabulate<int>(size, [](int n) { return 2 * n; }));
}

// Each block of a pair has 64 rows of A, and loads half of B for both. One product stays under way while the next starts, and one thread
// releases a stage for its whole warpgroup.
template <Flaw flaw>
__global__ void __cluster_dims__(2, 1, 1) multiply(const __grid_constant__ CUtensorMap a_map, const __grid_constant__ CUtensorMap b_map, float* out) {
  __shared__ alignas(1024) uint4 a[stages][64][4], b[stages][32][4];
  __shared__ float scales[stages][64], bias[128], more_bias[128];
  __shared__ uint64_t full[stages], empty[stages];
  const cg::cluster_group cluster = cg::this_cluster();
  const int rank = cluster.block_rank();
  if (threadIdx.x == 0) for (int n = 0; n < stages; ++n) ptx::mbarrier_init(&full[n], 1), ptx::mbarrier_init(&empty[n], flaw == release_at_home ? 1 : 2);
  if (threadIdx.x < 128) bias[threadIdx.x] = 1, more_bias[threadIdx.x] = 2;
  if (flaw == no_opening_sync) __syncthreads();
  else cluster.sync();

  if (threadIdx.x == 128) {
    for (int n = 0; n < tiles; ++n) {
      const int stage = n % stages;
      while (!ptx::mbarrier_try_wait_parity(&empty[stage], (n / stages + 1) % 2)) {}
      ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full[stage], sizeof a[0] + sizeof scales[0] + sizeof b[0]);
      ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, scales[stage], out + gridDim.x * 64 * 32, sizeof scales[0], &full[stage]);  // release_of_own_stage: fault race
      if (flaw == stage_overrun) ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, a[n], &a_map, {n * 32, rank * 64, 0}, &full[stage]);  // stage_overrun: fault out-of-bounds
      else ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, a[stage], &a_map, {n * 32, rank * 64, 0}, &full[stage]);  // release_of_own_stage: fault race
      if (flaw == no_opening_sync) ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, b[stage][rank * 16], &b_map, {n * 32, rank * 16, 0}, &full[stage], uint16_t{3});  // no_opening_sync: fault uninitialised
      else ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, b[stage][rank * 16], &b_map, {n * 32, rank * 16, 0}, &full[stage], uint16_t{3});  // release_of_own_stage release_at_home: fault race
    }
  } else if (threadIdx.x < 128) {
    const auto release = [&](int stage) {
      if (flaw == release_at_home && threadIdx.x == 0) ptx::mbarrier_arrive(&empty[stage]);
      if (flaw != release_at_home && threadIdx.x < 2) ptx::mbarrier_arrive(ptx::sem_release, ptx::scope_cluster, ptx::space_cluster, cluster.map_shared_rank(&empty[stage], threadIdx.x));  // no_closing_sync: fault race
    };
    Sums sums;
    float scale = 0;
    for (int n = 0; n < tiles; ++n) {
      const int stage = n % stages;
      while (!ptx::mbarrier_try_wait_parity(&full[stage], n / stages % 2)) {}
      scale += scales[stage][threadIdx.x / 2];
      fence_products();
      for (int half = 0; half < 2; ++half) sums.add(&a[stage][0][2 * half], &b[stage][0][2 * half]);
      commit_products();
      wait_for_products<1>();
      if (flaw == release_of_own_stage) release(stage);
      else if (n > 0) release((n - 1) % stages);
    }
    if (flaw != no_final_wait) wait_for_products<0>();
    sums.pin();
    const float added = bias[threadIdx.x + (flaw == tile_overrun)] + more_bias[int(threadIdx.x) - (flaw == tile_underrun)] + scale;  // tile_overrun tile_underrun: fault out-of-bounds
    for (int n = 0; n < Sums::count; ++n) out[(blockIdx.x * 64 + Sums::row(n)) * 32 + Sums::column(n)] = sums.v[n] + added;  // no_final_wait: fault race
  }
  if (flaw != no_closing_sync) cluster.sync();
}

template <Flaw flaw>
void run_product(int pairs) {
  constexpr int depth = tiles * 32;
  const auto value = [](int n) { return (n / depth * 7 + n % depth * 3 + n / 32) % 5 - 2; };
  const DeviceArray factors(tabulate<uint16_t>(128 * depth, [&](int n) { return __builtin_bit_cast(uint32_t, float(value(n))) >> 16; }));
  const DeviceArray out(std::vector<float>(pairs * 128 * 32 + 64));
  CUtensorMap a, b;
  EXPECT(encode_map(a, factors.data(), 1, 128, depth, depth, 64) == CUDA_SUCCESS);
  EXPECT(encode_map(b, factors.data(), 1, 32, depth, depth, 16) == CUDA_SUCCESS);
  multiply<flaw><<<2 * pairs, 160>>>(a, b, out);
  const std::vector<int> sums = tabulate<int>(128 * 32, [&](int n) {
    int sum = 3;
    for (int k = 0; k < depth; ++k) sum += value(n / 32 * depth + k) * value(n % 32 * depth + k);
    return sum;
  });
  EXPECT(out.read() == tabulate<float>(pairs * 128 * 32 + 64, [&](int n) { return n < pairs * 128 * 32 ? sums[n % (128 * 32)] : 0; }));
}

// The block writes a row, loads it back by a bulk copy, and reverses it in place.
template <Flaw flaw>
__global__ void reverse(int* rows) {
  __shared__ alignas(16) int copy[128], zeros[128];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ Barrier arrived;
  int* row = rows + blockIdx.x * 128;
  if (threadIdx.x == 0) init(&arrived, 128);
  row[threadIdx.x] = threadIdx.x;
  zeros[threadIdx.x] = 0;
  ptx::fence_proxy_async(ptx::space_shared);
  const bool all_fence = flaw == round_trip || flaw >= source_overwritten;
  if (all_fence || (flaw == fence_in_reader_too_soon && threadIdx.x == 0)) ptx::fence_proxy_async(ptx::space_global);
  __syncthreads();
  if (threadIdx.x == (flaw == fence_by_reader ? 0 : flaw == fence_in_bystander ? 32 : 128)) ptx::fence_proxy_async(ptx::space_global);
  Barrier::arrival_token token;
  if (flaw == arrival_before_copy) token = arrived.arrive();
  if (threadIdx.x == 0) cuda::memcpy_async(copy, row, cuda::aligned_size_t<16>(sizeof copy), arrived);  // fence_in_reader_too_soon fence_in_bystander shared_fence_only arrival_before_copy: fault race
  if (flaw != arrival_before_copy) token = arrived.arrive();
  __syncthreads();
  if (flaw == source_overwritten) row[threadIdx.x] = 0;  // source_overwritten: fault race
  if (flaw == source_stored_over && threadIdx.x == 0) {
    ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, row, zeros, sizeof zeros);  // source_stored_over: fault race
    ptx::cp_async_bulk_commit_group();
    ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
  }
  __syncthreads();
  arrived.wait(std::move(token));
  row[threadIdx.x] = copy[127 - threadIdx.x];
}

template <Flaw flaw>
void run_trip(int blocks) {
  const DeviceArray rows(std::vector<int>(blocks * 128));
  reverse<flaw><<<blocks, 128>>>(rows);
  EXPECT(rows.read() == tabulate<int>(blocks * 128, [](int n) { return 127 - n % 128; }));
}

// An even block writes a row and sets a flag. The next loads that row by a bulk copy, and may hand it back.
template <Flaw flaw>
__global__ void pass_on(int* rows, int* flags) {
  __shared__ alignas(16) int copy[64];
  __shared__ Barrier arrived;
  cuda::atomic_ref<int, cuda::thread_scope_device> flag(flags[blockIdx.x / 2]);
  int* row = rows + blockIdx.x * 64;
  if (threadIdx.x == 0) init(&arrived, 64);
  if (blockIdx.x % 2 == 0) row[threadIdx.x] = threadIdx.x;
  if (blockIdx.x % 2 == 0 ? flaw == handover || flaw >= handed_back : flaw == fence_before_flag_wait) ptx::fence_proxy_async();
  __syncthreads();
  if (blockIdx.x % 2 == 0) {
    if (threadIdx.x == 0) flag.store(1, cuda::memory_order_release);
    if (flaw < handed_back) return;
    while (flag.load(cuda::memory_order_acquire) != 2) {}
    __stcg(row + threadIdx.x, -1);  // handed_back_early handed_back_after_a_look: fault race
    return;
  }
  if (threadIdx.x == 0) {
    while (flag.load(cuda::memory_order_acquire) == 0) {}
    if (flaw == fence_by_receiver) ptx::fence_proxy_async();
    cuda::memcpy_async(copy, row - 64, cuda::aligned_size_t<16>(sizeof copy), arrived);  // fence_before_flag_wait: warning race
    if (flaw == handed_back_after_a_look) for (int k = 0; k < 64; ++k) row[k] = __ldcg(row - 64 + k);
    if (flaw >= handed_back_early) flag.store(2, cuda::memory_order_release);
  }
  arrived.arrive_and_wait();
  if (flaw == handed_back && threadIdx.x == 32) flag.store(2, cuda::memory_order_release);
  row[threadIdx.x] = copy[threadIdx.x];
}

template <Flaw flaw>
void run_handover(int pairs) {
  const DeviceArray rows(std::vector<int>(pairs * 128)), flags((std::vector<int>(pairs)));
  pass_on<flaw><<<2 * pairs, 64>>>(rows, flags);
  EXPECT(rows.read() == tabulate<int>(pairs * 128, [](int n) { return flaw >= handed_back && n % 128 < 64 ? -1 : n % 64; }));
}

// Four blocks, in two clusters, add to counts and pass a value on. No instruction of theirs names another block.
template <Flaw flaw>
__global__ void count_blocks(int* counts, int* values) {
  int* count = counts + blockIdx.x / (flaw == cluster_tally ? 2 : 4);
  if (flaw == cluster_tally || flaw == tally_of_cluster_scope) PTX("red.relaxed.cluster.global.add.u32 [%0], 1;" ::"l"(count));  // tally_of_cluster_scope: fault race
  else atomicAdd(count, 1);
  if (flaw != flag_in_cluster && flaw != flag_beyond_cluster) return;
  int* value = values + blockIdx.x / 4 * 2;
  if (blockIdx.x % 4 == 0) {
    value[0] = 5;
    PTX("fence.acq_rel.cluster;" ::);
    atomicExch(value + 1, 1);
  } else if (blockIdx.x % 4 == (flaw == flag_in_cluster ? 1 : 2)) {
    while (atomicAdd(value + 1, 0) == 0) {}
    PTX("fence.acq_rel.cluster;" ::);
    if (value[0] != 5) __trap();  // flag_beyond_cluster: fault race
  }
}

template <Flaw flaw>
void run_tally(int fours) {
  const DeviceArray counts(std::vector<int>(2 * fours)), values(std::vector<int>(2 * fours));
  cudaLaunchAttribute pairs{cudaLaunchAttributeClusterDimension};
  pairs.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t config{dim3(4 * fours), dim3(1), 0, nullptr, &pairs, 1};
  OK(cudaLaunchKernelEx(&config, count_blocks<flaw>, counts.data(), values.data()));
  EXPECT(counts.read() == tabulate<int>(2 * fours, [&](int n) { return flaw == cluster_tally ? 2 : n < fours ? 4 : 0; }));
}

// The first warp gives two signals. Between them it waits for the third warp, and should for the second too.
template <Flaw flaw>
__global__ void keep_pace(int* out) {
  __shared__ Barrier go, done;
  __shared__ uint64_t unused;
  const int warp = threadIdx.x / 32;
  if (threadIdx.x == 0) ptx::mbarrier_init(&unused, 1), init(&go, 32), init(&done, flaw == paced ? 64 : 32);
  __syncthreads();
  for (int turn = 0; turn < 2; ++turn) {
    if (warp == 0) {
      (void)go.arrive();
      done.wait_parity(turn);
      continue;
    }
    if (flaw == peeking && warp == 1) {
      const bool early = ptx::mbarrier_try_wait_parity(cuda::device::barrier_native_handle(go), turn);
      if (gridDim.x > turn) while (!ptx::mbarrier_try_wait_parity(&unused, 1)) {}
      out[blockIdx.x * 96 + threadIdx.x] += early || out[blockIdx.x * 96 + threadIdx.x] == turn;
      continue;
    }
    go.wait_parity(turn);  // unpaced: fault race
    out[blockIdx.x * 96 + threadIdx.x] += 1;
    if (warp == 2 || flaw == paced) (void)done.arrive();
  }
}

template <Flaw flaw>
void run_pace(int blocks) {
  const DeviceArray out(std::vector<int>(blocks * 96));
  keep_pace<flaw><<<blocks, 96>>>(out);
  EXPECT(out.read() == tabulate<int>(blocks * 96, [](int n) { return n % 96 < 32 ? 0 : 2; }));
}

// cuda::pipeline, with one warp of producers and one of consumers.
__global__ void add_tiles(const int* in, int* out) {
  __shared__ alignas(16) int loaded[stages][32];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, stages> state;
  const cg::thread_block block = cg::this_thread_block();
  const auto warp = cg::tiled_partition<32>(block);
  auto pipeline = cuda::make_pipeline(block, &state, 32);
  int sum = 0;
  for (int n = 0; n < tiles; ++n) {
    if (threadIdx.x < 32) {
      pipeline.producer_acquire();
      cuda::memcpy_async(warp, loaded[n % stages], in + n * 32, cuda::aligned_size_t<16>(sizeof loaded[0]), pipeline);
      pipeline.producer_commit();
    } else {
      pipeline.consumer_wait();
      sum += loaded[n % stages][warp.thread_rank()];
      pipeline.consumer_release();
    }
  }
  out[blockIdx.x * 64 + threadIdx.x] = sum;
}

template <Flaw>
void run_staged(int blocks) {
  const DeviceArray in(tabulate<int>(tiles * 32, [](int n) { return n / 32; })), out(std::vector<int>(blocks * 64));
  add_tiles<<<blocks, 64>>>(in, out);
  EXPECT(out.read() == tabulate<int>(blocks * 64, [](int n) { return n % 64 < 32 ? 0 : tiles * (tiles - 1) / 2; }));
}

int main(int count, char** argv) {
  const int blocks = count > 2 ? std::atoi(argv[2]) : 1;
#define RUN(name, run) if (std::strcmp(argv[1], #name) == 0) run<name>(blocks);
#define A(name) RUN(name, run_ring)
#define B(name) RUN(name, run_product)
#define C(name) RUN(name, run_trip)
#define D(name) RUN(name, run_handover)
#define E(name) RUN(name, run_tally)
#define F(name) RUN(name, run_pace)
#define G(name) RUN(name, run_staged)
  RING(A) PRODUCT(B) TRIP(C) HANDOVER(D) TALLY(E) PACE(F) STAGED(G)
}
