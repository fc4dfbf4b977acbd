// Each block draws the number of its chunk from an atomic counter. The product is made in double, where it is
// exact, so it is still rounded once.
#include <cuda_runtime.h>

#include <cstdint>

namespace {

constexpr int kChunk = 512;

__global__ void scale(const float* x, double s, float* y, int64_t count, unsigned* next_ticket) {
  __shared__ unsigned ticket;
  if (threadIdx.x == 0) ticket = atomicAdd(next_ticket, 1U);
  __syncthreads();
  for (int k = threadIdx.x; k < kChunk; k += blockDim.x) {
    const int64_t i = int64_t{ticket} * kChunk + k;
    if (i < count) y[i] = static_cast<float>(x[i] * s);
  }
}

}  // namespace

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  if (count == 0) return cudaSuccess;
  unsigned* next_ticket = nullptr;
  if (const cudaError_t error = cudaMallocAsync(&next_ticket, sizeof(unsigned), stream)) return error;
  cudaMemsetAsync(next_ticket, 0, sizeof(unsigned), stream);
  scale<<<(count + kChunk - 1) / kChunk, 128, 0, stream>>>(x, s, y, count, next_ticket);
  cudaFreeAsync(next_ticket, stream);
  return cudaGetLastError();
}
