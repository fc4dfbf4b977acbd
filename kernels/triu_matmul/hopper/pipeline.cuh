// One block's tile of the product.
//
// One thread has TMA copy each step's operands into a ring of stages in shared memory. A warpgroup for each
// 64 rows multiplies them, and three spare warps clear the tile's mirror image.
#pragma once

#include "../../common/follow.cuh"
#include "../halves.cuh"
#include "../matrix.cuh"
#include "barriers.cuh"
#include "doubles.cuh"
#include "operands.cuh"
#include "wgmma.cuh"

namespace warpcheck::kernels::hopper {

inline constexpr int small_side = 64;
inline constexpr int large_side = 128;

template <int side>
class Pipeline {
  // The warps that multiply. Each takes one slab of a.
  static constexpr int consumers = side / width;

 public:
  static constexpr int threads = (consumers + warpgroup_warps) * warp_size;
  static constexpr int blocks_at_once = large_side / side;

  // The whole block calls it, on a Pipeline in shared memory.
  template <bool aligned>
  __device__ void run(const Matrices<float, aligned>& matrices, const Workspace<side>& workspace, Cell tile) {
    if (threadIdx.x < stages) {
      full_[threadIdx.x].init(1);
      empty_[threadIdx.x].init(consumers * warp_size);
    }
    const int row = static_cast<int>(tile.row) * side;
    const int col = static_cast<int>(tile.col) * side;
    const int steps = (min(col + side, matrices.n) - row + depth - 1) / depth;
    __syncthreads();

    // Consumers hold three sets of sums, and take the registers that the last warpgroup can spare.
    constexpr int few_registers = 40;
    constexpr int many_registers = side == large_side ? 232 : 216;
    const int warp = warp_id();
    if (warp < consumers) {
      asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(many_registers));
      consume(matrices, row, col, steps, warp);
      return;
    }
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(few_registers));
    constexpr int clearing = (warpgroup_warps - 1) * warp_size;
    if (warp == consumers) {
      if (lane_id() == 0) produce(workspace, tile, steps);
    } else if (row != col) {
      // The leader does not touch c, and started after all earlier work, so this need not wait for it.
      matrices.template clear_tile<side, clearing>(col, row, threadIdx.x - (threads - clearing));
    }
  }

 private:
  static constexpr unsigned stages = 3;
  using Share = Sums<float, width, side>;

  __device__ void produce(const Workspace<side>& workspace, Cell tile, int steps) {
    constexpr int per_tile = SplitTile<side>::steps;
    constexpr int bytes = Operand<side>::bytes;
    await_leader();
    for (int step = 0; step < steps; ++step) {
      const unsigned stage = step % stages;
      const int64_t between = tile.row + step / per_tile;
      empty_[stage].wait(step / stages - 1);
      full_[stage].expect(2 * bytes);
      full_[stage].copy(&ring_[stage].a, &workspace.at({tile.row, between}).a[step % per_tile], bytes);
      full_[stage].copy(&ring_[stage].b, &workspace.at({between, tile.col}).b[step % per_tile], bytes);
    }
  }

  template <bool aligned>
  __device__ void consume(const Matrices<float, aligned>& matrices, int tile_row, int col, int steps,
                          int warp) {
    // Two warpgroups take turns at the tensor cores, so that one adds up while the other multiplies.
    constexpr bool in_turns = consumers > warpgroup_warps;
    const int warpgroup = warp / warpgroup_warps;
    const int first_slab = warpgroup * warpgroup_warps;
    const int row = tile_row + warp * width;
    Share sums{};
    for (int step = 0; step < steps; ++step) {
      const unsigned stage = step % stages;
      const auto& [a, b] = ring_[stage];
      full_[stage].wait(step / stages);

      // The tensor cores truncate their sums, which would bias a long one. So each step starts from zero.
      wgmma::Accumulator<side> low;
      wgmma::Accumulator<side> high;
      if (in_turns && (warpgroup == 1 || step > 0)) await_turn(warpgroup);
      wgmma::fence();
      low.template start<false>(a.high[first_slab], b.low);
      low.template start<true>(a.low[first_slab], b.high);
      high.template start<false>(a.high[first_slab], b.high);
      wgmma::commit();
      if (in_turns && (warpgroup == 0 || step + 1 < steps)) give_turn(1 - warpgroup);

      float scales[Share::packs];
      bool usable = true;
#pragma unroll
      for (int p = 0; p < Share::packs; ++p) {
        scales[p] = a.scales[warp] * b.scales[p];
        usable &= halves::is_usable(scales[p]);
      }
      wgmma::wait();
      low.pin();
      high.pin();
      empty_[stage].arrive();

      if (__builtin_expect(usable, true)) {
#pragma unroll
        for (int i = 0; i < side / 2; ++i) {
          float& sum = sums.at[i / 2 % 2][i / 8].at[i / 4 % 2 * 2 + i % 2];
          sum = fmaf(fmaf(low.at[i], halves::low_weight, high.at[i]), scales[i / 8], sum);
        }
      } else {
        multiply_doubles(sums, matrices, row, col, tile_row + step * depth);
      }
    }
    sums.clear_below_diagonal(row, col);
    if constexpr (aligned) {
      matrices.store_sums(sums, row, col);
    } else {
      store_by_rows(matrices, sums, row, col, strips_[warp]);
    }
  }

  // Where rows do not start packs, each of a lane's four stores would write a part of every sector. So the
  // sums pass through shared memory, 32 columns at a time, and the warp writes them row by row.
  __device__ static void store_by_rows(const Matrices<float, false>& matrices, const Share& sums, int row,
                                       int first_col, float (&strip)[width][warp_size]) {
    // Neighbouring groups of lanes write to different banks.
    const auto cell = [&](int i, int j) -> float& { return strip[i][j ^ i / Share::rows % 2 * width]; };
#pragma unroll
    for (int p = 0; p < Share::packs; p += 2) {
#pragma unroll
      for (int i = 0; i < 2 * Share::rows; ++i) {
        reinterpret_cast<Pack<float>&>(cell(Share::row(i / 2), Share::col(i % 2))) =
            sums.at[i / 2][p + i % 2];
      }
      __syncwarp();
      const int col = first_col + p * width + lane_id();
      float* const target = matrices.c + int64_t{row} * matrices.n + col;
      const int rows = col < matrices.n ? matrices.n - row : 0;
#pragma unroll
      for (int i = 0; i < width; ++i) {
        const float sum = cell(i, lane_id());
        if (i < rows) target[i * matrices.n] = sum;
      }
      __syncwarp();
    }
  }

  struct Stage {
    alignas(wgmma::group_bytes) Operand<side> a;
    alignas(wgmma::group_bytes) Operand<side> b;
  };

  Stage ring_[stages];
  float strips_[consumers][width][warp_size];
  Mbarrier full_[stages];
  Mbarrier empty_[stages];
};

}  // namespace warpcheck::kernels::hopper
