// The second launch waits for the first before it touches the copy.
#include <cuda_runtime.h>

#include <cstdint>

__global__ void copy(const float* x, float* y, int64_t count) {
  cudaTriggerProgrammaticLaunchCompletion();
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) y[i] = x[i];
}

__global__ void scale(float s, float* y, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  cudaGridDependencySynchronize();
  if (i < count) y[i] *= s;
}

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  if (count == 0) return cudaSuccess;
  const unsigned blocks = (count + 63) / 64;
  copy<<<blocks, 64, 0, stream>>>(x, y, count);
  cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{blocks, 64, 0, stream, &early, 1};
  return cudaLaunchKernelEx(&config, scale, s, y, count);
}
