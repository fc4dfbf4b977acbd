// The float32 product on sm_90a. One launch splits the operands into a workspace, and a second multiplies
// them. Splitting inside the second would repeat the work for each tile, and leave the tensor cores waiting.
#pragma once

#include <cuda_runtime.h>

#include "../../common/follow.cuh"
#include "../../common/scratch.h"
#include "../../common/try.h"
#include "../tile_order.h"
#include "operands.cuh"
#include "pipeline.cuh"

// For any other target the kernels are empty, and the host can tell by their limit of one thread.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define WARPCHECK_SM_90A true
#else
#define WARPCHECK_SM_90A false
#endif

namespace warpcheck::kernels::hopper {

template <int side, bool aligned>
__global__ void __launch_bounds__(WARPCHECK_SM_90A ? Operand<side>::slabs* warp_size : 1)
    split(const Matrices<float, aligned> matrices, const Workspace<side> workspace) {
  if constexpr (WARPCHECK_SM_90A) {
    admit_follower();
    split_operand(matrices, workspace);
  }
}

template <int side, bool aligned>
__global__ void __launch_bounds__(Pipeline<side>::threads, Pipeline<side>::blocks_at_once)
    multiply(const Matrices<float, aligned> matrices, const Workspace<side> workspace, int band) {
  if constexpr (WARPCHECK_SM_90A) {
    extern __shared__ __align__(wgmma::group_bytes) char pipeline[];
    reinterpret_cast<Pipeline<side>&>(pipeline).run(matrices, workspace,
                                                    tile_of_block(workspace.tiles, band, blockIdx.x));
  }
}

// Whether the current device runs code that was compiled for sm_90a.
inline cudaError_t is_compiled(bool& compiled) {
  cudaFuncAttributes attributes{};
  WARPCHECK_TRY(cudaFuncGetAttributes(&attributes, split<small_side, true>));
  compiled = attributes.maxThreadsPerBlock > 1;
  return cudaSuccess;
}

template <int side, bool aligned>
cudaError_t launch(const Matrices<float, aligned>& matrices, cudaStream_t stream) {
  // While tiles are few, the longest sets the time. It runs faster alone on its multiprocessor, so each block
  // asks for over half of the shared memory there.
  constexpr int few_tiles = 26;
  constexpr int alone = greater<int>(sizeof(Pipeline<side>), 120 << 10);
  WARPCHECK_TRY(
      cudaFuncSetAttribute(multiply<side, aligned>, cudaFuncAttributeMaxDynamicSharedMemorySize, alone));
  const auto tiles = static_cast<int>(ceil_div(matrices.n, side));
  const int64_t blocks = triangle_size(tiles);
  return with_scratch<SplitTile<side>>(blocks, stream, [&](SplitTile<side>* packed) {
    const Workspace<side> workspace{packed, tiles};
    split<<<blocks * 2 * SplitTile<side>::steps, Operand<side>::slabs * warp_size, 0, stream>>>(matrices,
                                                                                                workspace);
    WARPCHECK_TRY(cudaGetLastError());
    const int bytes = tiles <= few_tiles ? alone : sizeof(Pipeline<side>);
    return launch_follower(multiply<side, aligned>, blocks, Pipeline<side>::threads, bytes, stream, matrices,
                           workspace, band_for(tiles));
  });
}

}  // namespace warpcheck::kernels::hopper

#undef WARPCHECK_SM_90A
