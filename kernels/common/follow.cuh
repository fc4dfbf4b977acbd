// A launch that is made ready while the kernel before it drains, and so starts a few microseconds sooner.
#pragma once

#include <cuda_runtime.h>

#include "try.h"

namespace warpcheck::kernels {

// For the first kernel: the second may take its place on the card once every block has come here.
__device__ inline void admit_follower() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// For the second, before it touches memory: the first has ended, and its writes are visible.
__device__ inline void await_leader() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Launches one block of a kernel that begins with await_leader().
template <class... Parameters, class... Arguments>
cudaError_t launch_follower(void (*kernel)(Parameters...), int threads, cudaStream_t stream,
                            Arguments... arguments) {
  // Code for an earlier architecture does not wait, whichever card runs it.
  cudaFuncAttributes compiled{};
  WARPCHECK_TRY(cudaFuncGetAttributes(&compiled, kernel));
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{1, dim3(threads), 0, stream, &overlap, compiled.ptxVersion >= 90 ? 1U : 0U};
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

}  // namespace warpcheck::kernels
