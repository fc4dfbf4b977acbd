// A warp for each row.
#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

__global__ void softmax_kernel(const float* x, float* y, int64_t rows, int64_t cols) {
  for (int64_t row = blockIdx.x; row < rows; row += gridDim.x) {
    const float* in = x + row * cols;
    float largest = -INFINITY;
    for (int64_t j = threadIdx.x; j < cols; j += 32) largest = fmaxf(largest, in[j]);
    for (int lane = 16; lane > 0; lane /= 2) largest = fmaxf(largest, __shfl_xor_sync(~0u, largest, lane));
    float sum = 0;
    for (int64_t j = threadIdx.x; j < cols; j += 32) sum += expf(in[j] - largest);
    for (int lane = 16; lane > 0; lane /= 2) sum += __shfl_xor_sync(~0u, sum, lane);
    for (int64_t j = threadIdx.x; j < cols; j += 32) y[row * cols + j] = expf(in[j] - largest) / sum;
  }
}

extern "C" cudaError_t softmax(const float* x, float* y, int64_t rows, int64_t cols, cudaStream_t stream) {
  if (rows == 0) return cudaSuccess;
  softmax_kernel<<<std::min<int64_t>(rows, INT32_MAX), 32, 0, stream>>>(x, y, rows, cols);
  return cudaGetLastError();
}
