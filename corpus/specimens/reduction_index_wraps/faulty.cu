// A row's offset is an unsigned product, so rows past 2^32 elements read the first rows again.
#include <cuda_runtime.h>

#include <cstdint>

__device__ float distance(const float* x, const float* y, int64_t dim) {
  double squares = 0;
  for (int64_t k = threadIdx.x; k < dim; k += 32) {
    const float difference = x[k] - y[k] + 1e-6F;  // fault: wrong-value in huge
    squares += double{difference} * difference;
  }
  for (int offset = 16; offset > 0; offset /= 2) squares += __shfl_xor_sync(~0U, squares, offset);
  return sqrt(squares);
}

__global__ void mean_loss(const float* anchor, const float* positive, const float* negative, float* loss,
                          int64_t batch, int64_t dim, float margin) {
  double sum = 0;
  for (int64_t row = 0; row < batch; ++row) {
    const unsigned at = row * dim;
    const float hinge =
        margin + distance(anchor + at, positive + at, dim) - distance(anchor + at, negative + at, dim);
    sum += hinge < 0 ? 0 : hinge;
  }
  if (threadIdx.x == 0) *loss = sum / batch;
}

extern "C" cudaError_t triplet_loss(const float* anchor, const float* positive, const float* negative,
                                    float* loss, int64_t batch, int64_t dim, float margin,
                                    cudaStream_t stream) {
  mean_loss<<<1, 32, 0, stream>>>(anchor, positive, negative, loss, batch, dim, margin);
  return cudaGetLastError();
}
