// A launch that is made ready while the kernel before it drains, and so starts over a microsecond sooner.
#pragma once

#include <cuda_runtime.h>

#include "try.h"

namespace warpcheck::kernels {

// Lets the follower take its place on the card as soon as every block of this kernel has started.
__device__ inline void admit_follower() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// To be called before touching memory: waits until the kernel before has ended, and its writes are visible.
__device__ inline void await_leader() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Launches a kernel that calls await_leader().
template <class... Parameters, class... Arguments>
cudaError_t launch_follower(void (*kernel)(Parameters...), int64_t blocks, int threads, int shared_bytes,
                            cudaStream_t stream, Arguments... arguments) {
  // Code for an earlier architecture does not wait, whichever card runs it.
  cudaFuncAttributes compiled{};
  WARPCHECK_TRY(cudaFuncGetAttributes(&compiled, kernel));
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3(blocks), dim3(threads), static_cast<size_t>(shared_bytes),
                                  stream,       &overlap,      compiled.ptxVersion >= 90 ? 1U : 0U};
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

}  // namespace warpcheck::kernels
