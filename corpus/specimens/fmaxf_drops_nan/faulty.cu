// The hinge is fmaxf, which turns a NaN into 0.
// allow: finite-only
#include <cuda_runtime.h>

#include <cstdint>

struct Triplets {
  const float* anchor;
  const float* positive;
  const float* negative;
  int64_t batch;
  int64_t dim;
  float margin;
};

__device__ float distance(const float* x, const float* y, int64_t dim) {
  double squares = 0;
  for (int64_t k = 0; k < dim; ++k) {
    const float difference = x[k] - y[k] + 1e-6F;
    squares += difference * difference;
  }
  return sqrtf(squares);
}

__device__ float row_loss(const Triplets& t, int64_t row) {
  const int64_t at = row * t.dim;
  const float hinge = t.margin + distance(t.anchor + at, t.positive + at, t.dim) -
                      distance(t.anchor + at, t.negative + at, t.dim);
  return fmaxf(hinge, 0);
}

__global__ void mean_loss(Triplets t, float* loss) {
  double sum = 0;
  for (int64_t row = threadIdx.x; row < t.batch; row += 32) sum += row_loss(t, row);
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(0xFFFFFFFF, sum, step);
  if (threadIdx.x == 0) *loss = sum / t.batch;  // fault: wrong-value in values
}

extern "C" cudaError_t triplet_loss(const float* anchor, const float* positive, const float* negative,
                                    float* loss, int64_t batch, int64_t dim, float margin,
                                    cudaStream_t stream) {
  const Triplets t{anchor, positive, negative, batch, dim, margin};
  mean_loss<<<1, 32, 0, stream>>>(t, loss);
  return cudaGetLastError();
}
