// A warp for each row, the warps' sums in a workspace from the stream's pool, and a second kernel for the
// mean. Both precisions.
#include <cuda_runtime.h>

#include <cstdint>

namespace {

constexpr int kWarpsPerBlock = 4;

template <typename T>
__device__ T warp_sum(T value) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down_sync(0xFFFFFFFF, value, distance);
  return value;
}

template <typename T>
__device__ T distance(const T* x, const T* y, int64_t dim) {
  double squares = 0;
  for (int64_t k = threadIdx.x; k < dim; k += 32) {
    const T difference = x[k] - y[k] + T(1e-6);
    squares += difference * difference;
  }
  return sqrt(static_cast<T>(warp_sum(squares)));
}

template <typename T>
__global__ void sum_rows(const T* anchor, const T* positive, const T* negative, double* sums, int64_t batch,
                         int64_t dim, T margin) {
  const int warp = blockIdx.x * kWarpsPerBlock + threadIdx.y;
  double sum = 0;
  for (int64_t row = warp; row < batch; row += gridDim.x * kWarpsPerBlock) {
    const int64_t at = row * dim;
    const T hinge =
        margin + distance(anchor + at, positive + at, dim) - distance(anchor + at, negative + at, dim);
    sum += hinge < 0 ? 0 : hinge;
  }
  if (threadIdx.x == 0) sums[warp] = sum;
}

template <typename T>
__global__ void mean(const double* sums, int count, T* loss, int64_t batch) {
  double sum = 0;
  for (int k = threadIdx.x; k < count; k += 32) sum += sums[k];
  sum = warp_sum(sum);
  if (threadIdx.x == 0) *loss = static_cast<T>(sum / batch);
}

template <typename T>
cudaError_t launch(const T* anchor, const T* positive, const T* negative, T* loss, int64_t batch, int64_t dim,
                   T margin, cudaStream_t stream) {
  const int blocks = batch < 8192 ? batch / kWarpsPerBlock + 1 : 2048;
  double* sums = nullptr;
  if (const cudaError_t error = cudaMallocAsync(&sums, blocks * kWarpsPerBlock * sizeof(double), stream))
    return error;
  sum_rows<<<blocks, dim3(32, kWarpsPerBlock), 0, stream>>>(anchor, positive, negative, sums, batch, dim,
                                                            margin);
  mean<<<1, 32, 0, stream>>>(sums, blocks * kWarpsPerBlock, loss, batch);
  cudaFreeAsync(sums, stream);
  return cudaGetLastError();
}

}  // namespace

extern "C" cudaError_t triplet_loss(const float* anchor, const float* positive, const float* negative,
                                    float* loss, int64_t batch, int64_t dim, float margin,
                                    cudaStream_t stream) {
  return launch(anchor, positive, negative, loss, batch, dim, margin, stream);
}

extern "C" cudaError_t triplet_loss_f64(const double* anchor, const double* positive, const double* negative,
                                        double* loss, int64_t batch, int64_t dim, double margin,
                                        cudaStream_t stream) {
  return launch(anchor, positive, negative, loss, batch, dim, margin, stream);
}
