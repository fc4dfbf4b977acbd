// A warp for each row, and two passes for the variance.
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>

__device__ float warp_sum(float value) {
  for (int lane = 16; lane > 0; lane /= 2) value += __shfl_xor_sync(~0u, value, lane);
  return value;
}

__global__ void layer_norm_kernel(const float* x, const float* weight, const float* bias, float eps, float* y,
                                  int64_t rows, int64_t cols) {
  for (int64_t row = blockIdx.x; row < rows; row += gridDim.x) {
    const float* in = x + row * cols;
    float sum = 0;
    for (int64_t j = threadIdx.x; j < cols; j += 32) sum += in[j];
    const float mean = warp_sum(sum) / cols;
    float squares = 0;
    for (int64_t j = threadIdx.x; j < cols; j += 32) squares += (in[j] - mean) * (in[j] - mean);
    const float scale = rsqrtf(warp_sum(squares) / cols + eps);
    for (int64_t j = threadIdx.x; j < cols; j += 32)
      y[row * cols + j] = (in[j] - mean) * scale * weight[j] + bias[j];
  }
}

extern "C" cudaError_t layer_norm(const float* x, const float* weight, const float* bias, float eps, float* y,
                                  int64_t rows, int64_t cols, cudaStream_t stream) {
  if (rows == 0) return cudaSuccess;
  layer_norm_kernel<<<std::min<int64_t>(rows, INT32_MAX), 32, 0, stream>>>(x, weight, bias, eps, y, rows,
                                                                           cols);
  return cudaGetLastError();
}
