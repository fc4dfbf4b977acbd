// The launch asks for one byte more shared memory than a kernel has without opting in. The error is ignored.
#include <cuda_runtime.h>

#include <cstdint>

__global__ void scale(const float* x, float s, float* y, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  extern __shared__ float staged[];
  if (i >= count) return;
  staged[threadIdx.x] = x[i];
  y[i] = staged[threadIdx.x] * s;
}

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  if (count == 0) return cudaSuccess;
  const int64_t blocks = (count + 1023) / 1024;
  scale<<<blocks, 1024, 49153, stream>>>(x, s, y, count);  // fault: launch-error in nominal
  return cudaSuccess;
}
