// One warp, all in float with Kahan's compensation. It divides each row's loss, and gathers through dynamic
// shared memory behind __syncwarp.
#include <cuda_runtime.h>

#include <cstdint>

namespace {

struct KahanSum {
  float sum = 0;
  float lost = 0;

  __device__ void add(float value) {
    const float term = value - lost;
    const float next = sum + term;
    // The correction of an infinite sum would be NaN.
    lost = isfinite(next) ? (next - sum) - term : 0.0F;
    sum = next;
  }
};

__device__ __noinline__ float distance(const float* x, const float* y, int64_t dim) {
  KahanSum squares;
  for (int64_t k = dim; k-- > 0;) {
    const float difference = x[k] - y[k] + 1e-6F;
    squares.add(difference * difference);
  }
  return sqrtf(squares.sum);
}

__global__ void mean_loss(const float* anchor, const float* positive, const float* negative, float* loss,
                          int64_t batch, int64_t dim, float margin) {
  extern __shared__ float parts[];
  KahanSum part;
  for (int64_t row = threadIdx.x; row < batch; row += warpSize) {
    const int64_t at = row * dim;
    const float hinge =
        margin - distance(anchor + at, negative + at, dim) + distance(anchor + at, positive + at, dim);
    if (!(hinge <= 0)) part.add(hinge / batch);
  }
  parts[threadIdx.x] = part.sum;
  __syncwarp();
  if (threadIdx.x != 0) return;
  KahanSum mean;
  for (int lane = 0; lane < warpSize; ++lane) mean.add(parts[lane]);
  *loss = batch == 0 ? nanf("") : mean.sum;
}

}  // namespace

extern "C" cudaError_t triplet_loss(const float* anchor, const float* positive, const float* negative,
                                    float* loss, int64_t batch, int64_t dim, float margin,
                                    cudaStream_t stream) {
  mean_loss<<<1, 32, 32 * sizeof(float), stream>>>(anchor, positive, negative, loss, batch, dim, margin);
  return cudaGetLastError();
}
