// The names that a file compiled with --default-stream per-thread calls.
#include <cuda_runtime_api.h>

#include "executor/api/streams.h"

extern "C" cudaError_t __cudaLaunchKernel(const void*, dim3, dim3, void**, std::size_t, cudaStream_t);

namespace {

template <auto Function, class... Arguments>
cudaError_t on_own_stream(Arguments... arguments) {
  const warpcheck::executor::PerThreadDefault scope;
  return Function(arguments...);
}

}  // namespace

// An indirect function spares each name its list of parameters.
#define WARPCHECK_PER_THREAD(name, suffix)                                             \
  extern "C" {                                                                         \
  [[gnu::used]] static decltype(name)* choose_##name() { return on_own_stream<name>; } \
  [[gnu::ifunc("choose_" #name)]] decltype(name) name##suffix;                         \
  }

WARPCHECK_PER_THREAD(__cudaLaunchKernel, _ptsz)
WARPCHECK_PER_THREAD(cudaEventRecord, _ptsz)
WARPCHECK_PER_THREAD(cudaEventRecordWithFlags, _ptsz)
WARPCHECK_PER_THREAD(cudaFreeAsync, _ptsz)
WARPCHECK_PER_THREAD(cudaGraphLaunch, _ptsz)
WARPCHECK_PER_THREAD(cudaGraphUpload, _ptsz)
WARPCHECK_PER_THREAD(cudaLaunchCooperativeKernel, _ptsz)
WARPCHECK_PER_THREAD(cudaLaunchHostFunc, _ptsz)
WARPCHECK_PER_THREAD(cudaLaunchKernel, _ptsz)
WARPCHECK_PER_THREAD(cudaLaunchKernelExC, _ptsz)
WARPCHECK_PER_THREAD(cudaMallocAsync, _ptsz)
WARPCHECK_PER_THREAD(cudaMallocFromPoolAsync, _ptsz)
WARPCHECK_PER_THREAD(cudaMemcpy, _ptds)
WARPCHECK_PER_THREAD(cudaMemcpy2D, _ptds)
WARPCHECK_PER_THREAD(cudaMemcpy2DAsync, _ptsz)
WARPCHECK_PER_THREAD(cudaMemcpyAsync, _ptsz)
WARPCHECK_PER_THREAD(cudaMemcpyFromSymbol, _ptds)
WARPCHECK_PER_THREAD(cudaMemcpyFromSymbolAsync, _ptsz)
WARPCHECK_PER_THREAD(cudaMemcpyToSymbol, _ptds)
WARPCHECK_PER_THREAD(cudaMemcpyToSymbolAsync, _ptsz)
WARPCHECK_PER_THREAD(cudaMemset, _ptds)
WARPCHECK_PER_THREAD(cudaMemset2D, _ptds)
WARPCHECK_PER_THREAD(cudaMemset2DAsync, _ptsz)
WARPCHECK_PER_THREAD(cudaMemsetAsync, _ptsz)
WARPCHECK_PER_THREAD(cudaStreamAddCallback, _ptsz)
WARPCHECK_PER_THREAD(cudaStreamBeginCapture, _ptsz)
WARPCHECK_PER_THREAD(cudaStreamEndCapture, _ptsz)
WARPCHECK_PER_THREAD(cudaStreamGetFlags, _ptsz)
WARPCHECK_PER_THREAD(cudaStreamGetId, _ptsz)
WARPCHECK_PER_THREAD(cudaStreamGetPriority, _ptsz)
WARPCHECK_PER_THREAD(cudaStreamIsCapturing, _ptsz)
WARPCHECK_PER_THREAD(cudaStreamQuery, _ptsz)
WARPCHECK_PER_THREAD(cudaStreamSynchronize, _ptsz)
WARPCHECK_PER_THREAD(cudaStreamWaitEvent, _ptsz)
