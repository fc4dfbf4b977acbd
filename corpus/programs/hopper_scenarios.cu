// Pipelines of TMA and wgmma, and clusters. Marks are as in scenarios.cu. Each scenario checks its result,
// and a second argument gives it more blocks, to show what a card makes of it.
// flags: -arch=sm_90a
// right: pipeline peeks fence_after_barrier exchange exchange_by_st_async exchange_by_mbarrier
// right: shared_registers ignored_registers
#include <cstring>

#include "expect.h"
#include "hopper.h"

// clang-format off

enum Flaw {
  pipeline, peeks, fence_after_barrier, no_full_wait, wrong_parity, unheeded_try_wait, no_empty_wait, early_release, no_release, few_bytes, many_bytes,
  no_init_barrier, no_wgmma_fence, no_fence_after_scaling, no_commit, no_product_wait, no_proxy_fence, no_store_wait, no_last_store_wait,
  descriptor_overrun, map_overrun, misaligned_box, three_warps,
  exchange, exchange_by_st_async, exchange_by_mbarrier, no_first_sync, no_middle_sync, no_last_sync, unfenced_init, absent_rank, ragged_grid, late_arrival,
  shared_registers, ignored_registers, many_registers, registers_of_exited, registers_of_one_warp
};

constexpr int steps = 8, stages = 2, rounds = 2, box_bytes = 96 * 64;

// As macros, these have the lines of their uses.
#define LOAD(shift) PTX("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, 0, 0}], [%3];" ::"r"(shared_address(ring[stage])), "l"(&in), "r"(step % steps * 32 + shift), "r"(shared_address(&full[stage])))
#define MULTIPLY(shift) PTX("wgmma.mma_async.sync.aligned.m64n32k16.f32.bf16.bf16 {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15}, %16, %17, 1, 1, 1, 0, 0;" : "+f"(v[0]), "+f"(v[1]), "+f"(v[2]), "+f"(v[3]), "+f"(v[4]), "+f"(v[5]), "+f"(v[6]), "+f"(v[7]), "+f"(v[8]), "+f"(v[9]), "+f"(v[10]), "+f"(v[11]), "+f"(v[12]), "+f"(v[13]), "+f"(v[14]), "+f"(v[15]) : "l"(describe_tile(&ring[stage][0][2 * half])), "l"(describe_tile(&ring[stage][64][2 * half]) + shift))
#define STORE PTX("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {0, 0, %1}], [%2];" ::"l"(&out), "r"(blockIdx.x * rounds + round), "r"(shared_address(result)))
#define GIVE PTX("st.shared::cluster.b32 [%0], %1;" ::"r"(place), "r"(blockIdx.x))

// A box is 64 rows of A and then 32 of B. Each block sums the same products, `rounds` times.
template <Flaw flaw>
__global__ void multiply(const __grid_constant__ CUtensorMap in, const __grid_constant__ CUtensorMap out) {
  __shared__ alignas(1024) uint4 ring[stages][96][4];
  __shared__ alignas(128) float result[64][32];
  __shared__ Mbarrier full[stages], empty[stages];
  for (int n = threadIdx.x; n < stages * 96 * 4; n += blockDim.x) ring[0][0][n] = {};
  fence_proxy();
  __syncthreads();
  if (threadIdx.x == 0) for (int n = 0; n < stages; ++n) full[n].init(1), empty[n].init(128);
  if (flaw != no_init_barrier) __syncthreads();

  for (int step = 0; step < rounds * steps && threadIdx.x == 128; ++step) {
    const int stage = step % stages;
    uint32_t done = (step < stages && flaw != wrong_parity) || (flaw == no_empty_wait && step == rounds * steps - 1);
    while (!done) PTX("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }" : "=r"(done) : "r"(shared_address(&empty[stage])), "r"((step / stages + (flaw != wrong_parity)) % 2));  // no_release: fault hang
    PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(&full[stage])), "r"(box_bytes + (flaw == many_bytes ? 16 : flaw == few_bytes ? -16 : 0)));  // no_init_barrier: fault uninitialised
    if (flaw == map_overrun) LOAD(0);  // map_overrun: fault out-of-bounds
    else if (flaw == misaligned_box) LOAD(1);  // misaligned_box: fault misaligned
    else LOAD(0);  // no_full_wait unheeded_try_wait no_empty_wait early_release: fault race
  }
  if (threadIdx.x >= (flaw == three_warps ? 96 : 128)) return;

  for (int round = 0; round < rounds; ++round) {
    Sums sums;
    float* v = sums.v;
#pragma unroll 1
    for (int step = round * steps; step < (round + 1) * steps; ++step) {
      const int stage = step % stages;
      const int parity = step / stages % 2;
      if (flaw == unheeded_try_wait && step == stages) full[stage].try_wait(parity);
      uint32_t done = flaw == no_full_wait || flaw == unheeded_try_wait ? step == stages : flaw == peeks && full[stage].try_wait(parity);
      while (!done) PTX("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }" : "=r"(done) : "r"(shared_address(&full[stage])), "r"(parity));  // few_bytes many_bytes wrong_parity: fault hang
      if (flaw == no_fence_after_scaling) v[0] = fmaxf(v[0], -1e9F);
      sums.pin();
      if (flaw != no_wgmma_fence && (flaw != no_fence_after_scaling || step == 0)) fence_products();
      for (int half = 0; half < 2; ++half) {
        if (flaw == descriptor_overrun) MULTIPLY(4096);  // descriptor_overrun: fault out-of-bounds
        else MULTIPLY(0);  // no_wgmma_fence no_fence_after_scaling: fault race
      }
      const bool last = step % steps == steps - 1 && round == rounds - 1;
      if (flaw != no_commit || !last) commit_products();
      if (flaw == early_release) empty[stage].arrive();
      if (flaw != no_product_wait || !last) PTX("wgmma.wait_group.sync.aligned 0;" ::);  // three_warps: fault hang
      if (flaw != early_release && (flaw != no_release || threadIdx.x != 77)) empty[stage].arrive();
    }
    sums.pin();
    if (flaw != no_store_wait && threadIdx.x == 0) wait_for_stores();
    PTX("bar.sync 1, 128;" ::);
    for (int n = 0; n < Sums::count; ++n) result[Sums::row(n)][Sums::column(n)] = v[n] + round;  // no_commit no_product_wait no_store_wait: fault race
    if (flaw != no_proxy_fence && flaw != fence_after_barrier) fence_proxy();
    PTX("bar.sync 1, 128;" ::);
    if (threadIdx.x != 0) continue;
    if (flaw == fence_after_barrier) fence_proxy();
    if (flaw == no_last_store_wait) STORE;  // no_last_store_wait: warning race
    else STORE;  // no_proxy_fence: fault race
    commit_stores();
  }
  if (flaw != no_last_store_wait && threadIdx.x == 0) wait_for_stores();
}

template <Flaw flaw>
void run_product(int blocks) {
  const auto value = [](int row, int k) { return (row * 7 + k * 3 + k / 32) % 5 - 2; };
  const DeviceArray factors(tabulate<uint16_t>(96 * steps * 32 - (flaw == map_overrun ? 8 : 0), [&](int n) {
    const float number = value(n / (steps * 32), n % (steps * 32));
    uint32_t bits;
    std::memcpy(&bits, &number, sizeof bits);
    return bits >> 16;
  }));
  const DeviceArray results(std::vector<float>(blocks * rounds * 64 * 32));
  CUtensorMap in, out;
  EXPECT(encode_map(in, factors.data(), 1, 96, steps * 32, steps * 32, 96) == CUDA_SUCCESS);
  EXPECT(encode_map(out, results.data(), blocks * rounds, 64, 32, 32, 64) == CUDA_SUCCESS);
  multiply<flaw><<<blocks, 160>>>(in, out);
  const std::vector<int> sums = tabulate<int>(64 * 32, [&](int n) {
    int sum = 0;
    for (int k = 0; k < steps * 32; ++k) sum += value(n / 32, k) * value(64 + n % 32, k);
    return sum;
  });
  EXPECT(results.read() == tabulate<float>(blocks * rounds * 64 * 32, [&](int n) { return sums[n % (64 * 32)] + n / (64 * 32) % rounds; }));
}

// Each block of a pair gives the other its number, and then looks at what it gave.
template <Flaw flaw>
__global__ void __cluster_dims__(2, 1, 1) swap(int* out) {
  __shared__ int gift[32];
  __shared__ Mbarrier arrived;
  const uint32_t other = flaw == absent_rank ? 2 : 1 - cluster_rank();
  const uint32_t place = in_block(&gift[threadIdx.x], other);
  constexpr bool signals = flaw == exchange_by_st_async || flaw == exchange_by_mbarrier || flaw == unfenced_init || flaw == late_arrival;
  if (flaw == no_middle_sync) gift[threadIdx.x] = -1;
  if (signals && threadIdx.x == 0) arrived.init(32);
  if (flaw == unfenced_init) relaxed_cluster_sync();
  else if (flaw != no_first_sync) cluster_sync();

  if (flaw == exchange_by_st_async) {
    arrived.expect(4);
    PTX("st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::"r"(place), "r"(blockIdx.x), "r"(in_block(&arrived, other)));
  } else {
    if (flaw == absent_rank) GIVE;  // absent_rank: fault out-of-bounds
    else GIVE;  // no_first_sync no_middle_sync: fault race
    if (signals) PTX("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" ::"r"(in_block(&arrived, other)));  // unfenced_init: fault race
  }
  if (signals) arrived.wait(0);
  else if (flaw != no_middle_sync) cluster_sync();

  int given = blockIdx.x;
  if (!signals && flaw != absent_rank) PTX("ld.shared::cluster.b32 %0, [%1];" : "=r"(given) : "r"(place));  // no_last_sync: fault race
  out[blockIdx.x * 32 + threadIdx.x] = gift[threadIdx.x] + 1000 * given;
  if (flaw == late_arrival) cluster_sync();
  if (flaw == late_arrival) PTX("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(in_block(&arrived, other)));  // late_arrival: fault race
  if (!signals && flaw != no_last_sync) cluster_sync();
}

template <Flaw flaw>
void run_swap(int pairs) {
  const DeviceArray out(std::vector<int>(pairs * 64));
  swap<flaw><<<2 * pairs - (flaw == ragged_grid), 32>>>(out);  // ragged_grid: fault launch-error
  EXPECT(out.read() == tabulate<int>(pairs * 64, [](int n) { return (n / 32 ^ 1) + n / 32 * 1000; }));
}

// Each thread starts with 168 registers. Where ptxas cannot tell that count, it ignores setmaxnreg.
template <Flaw flaw>
__global__ void __launch_bounds__(384, flaw != ignored_registers) pass_registers(int* out) {
  if (flaw == registers_of_one_warp && threadIdx.x >= 32 && threadIdx.x < 128) return;
  if (threadIdx.x < 128) PTX("setmaxnreg.dec.sync.aligned.u32 40;" ::);
  else PTX("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(flaw == shared_registers ? 232 : flaw == registers_of_one_warp ? 176 : 240));  // many_registers registers_of_exited registers_of_one_warp: fault hang
  if (flaw == registers_of_exited) return;
  out[threadIdx.x] = __syncthreads_count(1);
}

template <Flaw flaw>
void run_registers() {
  const DeviceArray out(std::vector<int>(384));
  pass_registers<flaw><<<1, 384>>>(out);
  EXPECT(out.read() == std::vector<int>(384, 384));
}

int main(int count, char** argv) {
  const int blocks = count > 2 ? std::atoi(argv[2]) : 1;
#define P(name) if (std::strcmp(argv[1], #name) == 0) run_product<name>(blocks);
#define R(name) if (std::strcmp(argv[1], #name) == 0) run_registers<name>();
#define S(name) if (std::strcmp(argv[1], #name) == 0) run_swap<name>(blocks);
  P(pipeline) P(peeks) P(fence_after_barrier) P(no_full_wait) P(wrong_parity) P(unheeded_try_wait) P(no_empty_wait) P(early_release) P(no_release)
  P(few_bytes) P(many_bytes) P(no_init_barrier) P(no_wgmma_fence) P(no_fence_after_scaling) P(no_commit) P(no_product_wait) P(no_proxy_fence)
  P(no_store_wait) P(no_last_store_wait) P(descriptor_overrun) P(map_overrun) P(misaligned_box) P(three_warps)
  S(exchange) S(exchange_by_st_async) S(exchange_by_mbarrier) S(no_first_sync) S(no_middle_sync) S(no_last_sync) S(unfenced_init) S(absent_rank) S(ragged_grid) S(late_arrival)
  R(shared_registers) R(ignored_registers) R(many_registers) R(registers_of_exited) R(registers_of_one_warp)
}
