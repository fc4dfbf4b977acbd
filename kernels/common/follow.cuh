// A launch that is made ready while the kernel before it drains, and so starts over a microsecond sooner.
#pragma once

#include <cuda_runtime.h>

#include "try.h"

namespace warpcheck::kernels {

// To be called before touching memory: waits until the kernel before has ended, and its writes are visible.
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
