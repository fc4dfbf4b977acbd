// Eight lanes share one element, and add their parts by shuffles under a mask of their own.
#include <cuda_runtime.h>

#include <cstdint>

namespace {

constexpr int kGroup = 8;
constexpr int kThreads = 128;

__global__ void multiply(const float* a, const float* b, float* c, int64_t n) {
  const int64_t element = (int64_t{blockIdx.x} * kThreads + threadIdx.x) / kGroup;
  if (element >= n * n) return;
  const int64_t i = element / n;
  const int64_t j = element % n;
  const int lane = threadIdx.x % kGroup;
  const unsigned group = 0xFFU << (threadIdx.x % 32 - lane);
  float sum = 0;
  for (int64_t k = i + lane; k <= j; k += kGroup) sum = fmaf(a[i * n + k], b[k * n + j], sum);
  for (int distance = kGroup / 2; distance > 0; distance /= 2)
    sum += __shfl_xor_sync(group, sum, distance, kGroup);
  if (lane == 0) c[element] = sum;
}

}  // namespace

extern "C" cudaError_t triu_matmul(const float* a, const float* b, float* c, int64_t n, cudaStream_t stream) {
  const int64_t blocks = (n * n * kGroup + kThreads - 1) / kThreads;
  if (blocks > INT32_MAX) return cudaErrorInvalidValue;
  if (blocks > 0) multiply<<<blocks, kThreads, 0, stream>>>(a, b, c, n);
  return cudaGetLastError();
}
