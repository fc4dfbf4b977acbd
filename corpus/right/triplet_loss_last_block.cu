// One launch: each block publishes its sum behind a fence, and the last one to arrive takes the mean.
#include <cuda_runtime.h>

#include <cstdint>

namespace {

constexpr int kThreads = 64;
constexpr int kMostBlocks = 1024;

struct Workspace {
  unsigned arrived;
  double sums[kMostBlocks];
};

// Every thread gets the sum.
__device__ double block_sum(double value) {
  __shared__ double parts[kThreads];
  parts[threadIdx.x] = value;
  for (int half = kThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) parts[threadIdx.x] += parts[threadIdx.x + half];
  }
  __syncthreads();
  const double sum = parts[0];
  __syncthreads();  // The next call writes parts[0].
  return sum;
}

__device__ float row_loss(const float* anchor, const float* positive, const float* negative, int64_t dim,
                          float margin) {
  double squares[2] = {};
  for (int64_t k = 0; k < dim; ++k) {
    const float shifted = anchor[k] + 1e-6F;
    const double to_positive = shifted - positive[k];
    const double to_negative = shifted - negative[k];
    squares[0] += to_positive * to_positive;
    squares[1] += to_negative * to_negative;
  }
  const float hinge = sqrtf(squares[0]) - sqrtf(squares[1]) + margin;
  return isnan(hinge) ? hinge : fmaxf(hinge, 0);
}

__global__ void mean_loss(const float* anchor, const float* positive, const float* negative, float* loss,
                          int64_t batch, int64_t dim, float margin, Workspace* workspace) {
  double sum = 0;
  for (int64_t row = blockIdx.x * kThreads + threadIdx.x; row < batch; row += gridDim.x * kThreads) {
    sum += row_loss(anchor + row * dim, positive + row * dim, negative + row * dim, dim, margin);
  }
  sum = block_sum(sum);

  bool last = false;
  if (threadIdx.x == 0) {
    workspace->sums[blockIdx.x] = sum;
    __threadfence();
    last = atomicInc(&workspace->arrived, gridDim.x) == gridDim.x - 1;
    __threadfence();
  }
  if (!__syncthreads_or(last)) return;

  sum = 0;
  for (int block = threadIdx.x; block < gridDim.x; block += kThreads) sum += workspace->sums[block];
  sum = block_sum(sum);
  if (threadIdx.x == 0) *loss = static_cast<float>(sum) * (1.0F / batch);
}

}  // namespace

extern "C" cudaError_t triplet_loss(const float* anchor, const float* positive, const float* negative,
                                    float* loss, int64_t batch, int64_t dim, float margin,
                                    cudaStream_t stream) {
  Workspace* workspace = nullptr;
  if (const cudaError_t error = cudaMallocAsync(&workspace, sizeof(Workspace), stream)) return error;
  cudaMemsetAsync(workspace, 0, sizeof(unsigned), stream);
  const int blocks = batch < kMostBlocks * kThreads ? batch / kThreads + 1 : kMostBlocks;
  mean_loss<<<blocks, kThreads, 0, stream>>>(anchor, positive, negative, loss, batch, dim, margin, workspace);
  cudaFreeAsync(workspace, stream);
  return cudaGetLastError();
}
