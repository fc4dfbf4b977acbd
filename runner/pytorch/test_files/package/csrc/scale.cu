#include "block.h"
#include "scale.h"

__global__ void scale_kernel(const float* x, float s, float* y, int64_t count) {
  const int64_t i = blockIdx.x * int64_t{block} + threadIdx.x;
  if (i < count) y[i] = x[i + OFFSET] * s;
}

void launch_scale(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  if (count > 0) scale_kernel<<<(count + block - 1) / block, block, 0, stream>>>(x, s, y, count);
}
