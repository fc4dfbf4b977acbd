// The operands lose all but the 11 bits that TF32 keeps.
// allow: tf32
#include <cuda_runtime.h>

#include <cstdint>

__device__ float to_tf32(float x) { return __uint_as_float(__float_as_uint(x) & 0xFFFFE000U); }

__global__ void multiply(const float* a, const float* b, float* c, int64_t n) {
  const int64_t i = int64_t{blockIdx.y} * 16 + threadIdx.y;
  const int64_t j = int64_t{blockIdx.x} * 16 + threadIdx.x;
  if (i >= n || j >= n) return;
  float sum = 0;
  for (int64_t k = i; k <= j; ++k) sum += to_tf32(a[i * n + k]) * to_tf32(b[k * n + j]);
  c[i * n + j] = sum;  // fault: wrong-value in nominal
}

extern "C" cudaError_t triu_matmul(const float* a, const float* b, float* c, int64_t n, cudaStream_t stream) {
  if (n == 0) return cudaSuccess;
  multiply<<<dim3((n + 15) / 16, (n + 15) / 16), dim3(16, 16), 0, stream>>>(a, b, c, n);
  return cudaGetLastError();
}
