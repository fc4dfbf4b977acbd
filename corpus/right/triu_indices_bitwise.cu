// Counts from the end, and builds the number of whole rows there bit by bit. The rows and the columns come
// from two launches, one of them on a stream that is forked and joined by events.
#include <cuda_runtime.h>

#include <cstdint>

namespace {

template <bool kColumns>
__global__ void decode(uint64_t n, uint64_t first, uint64_t count, int64_t* out) {
  const uint64_t k = uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (k >= count) return;
  const uint64_t from_end = n * (n + 1) / 2 - 1 - (first + k);
  uint64_t below = 0;
  for (int bit = 63 - __clzll(n); bit >= 0; --bit) {
    const uint64_t more = below | uint64_t{1} << bit;
    if (more * (more + 1) / 2 <= from_end) below = more;
  }
  out[k] = n - 1 - (kColumns ? from_end - below * (below + 1) / 2 : below);
}

}  // namespace

extern "C" cudaError_t triu_indices(int64_t n, int64_t first, int64_t count, int64_t* rows, int64_t* cols,
                                    cudaStream_t stream) {
  if (count == 0) return cudaSuccess;
  cudaStream_t side = nullptr;
  cudaEvent_t event = nullptr;
  cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
  cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  cudaEventRecord(event, stream);
  cudaStreamWaitEvent(side, event);
  decode<false><<<(count + 127) / 128, 128, 0, stream>>>(n, first, count, rows);
  decode<true><<<(count + 127) / 128, 128, 0, side>>>(n, first, count, cols);
  cudaEventRecord(event, side);
  cudaStreamWaitEvent(stream, event);
  cudaEventDestroy(event);
  cudaStreamDestroy(side);
  return cudaGetLastError();
}
