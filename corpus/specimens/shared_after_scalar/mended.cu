// The staging array is declared with the alignment of its pairs.
// options: --domains shapes --cases 20
#include <cuda_runtime.h>

#include <cstdint>

__global__ void scale(const float* x, float s, float* y, int64_t count) {
  __shared__ float factor;
  __shared__ __align__(8) float staged[128];
  const int64_t i = 2 * (int64_t{blockIdx.x} * blockDim.x + threadIdx.x);
  if (threadIdx.x == 0) factor = s;
  const float2 pair{i < count ? x[i] : 0, i + 1 < count ? x[i + 1] : 0};
  reinterpret_cast<float2*>(staged)[threadIdx.x] = pair;
  __syncthreads();
  for (int half = 0; half < 2; ++half) {
    const int k = 64 * half + threadIdx.x;
    if (blockIdx.x * int64_t{128} + k < count) y[blockIdx.x * int64_t{128} + k] = staged[k] * factor;
  }
}

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  if (count == 0) return cudaSuccess;
  scale<<<(count + 127) / 128, 64, 0, stream>>>(x, s, y, count);
  return cudaGetLastError();
}
