#include <c10/util/Float8_e4m3fn.h>

#include <cstdint>
#include <cub/block/block_reduce.cuh>

// One block for each element, whose 32 threads add up to it.
__global__ void scale_kernel(const float* x, const c10::Float8_e4m3fn* one, float s, float* y) {
  using Reduce = cub::BlockReduce<float, 32>;
  __shared__ Reduce::TempStorage storage;
  const float sum = Reduce(storage).Sum(threadIdx.x == 7 ? x[blockIdx.x] : -0.0F);
  if (threadIdx.x == 0) y[blockIdx.x] = sum * s * static_cast<float>(*one);
}

void launch_scale(const float* x, const c10::Float8_e4m3fn* one, float s, float* y, int64_t count,
                  cudaStream_t stream) {
  if (count > 0) scale_kernel<<<count, 32, 0, stream>>>(x, one, s, y);
}
