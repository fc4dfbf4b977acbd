// The count of arrived blocks starts from whatever the allocation held.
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
  return hinge < 0 ? 0 : hinge;
}

constexpr int kBlocks = 8;

struct Workspace {
  unsigned arrived;
  double sums[kBlocks];
};

__device__ double warp_loss(const Triplets& t) {
  double sum = 0;
  for (int64_t row = blockIdx.x + kBlocks * threadIdx.x; row < t.batch; row += kBlocks * 32)
    sum += row_loss(t, row);
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(0xFFFFFFFF, sum, step);
  return sum;
}

__global__ void mean_loss(Triplets t, float* loss, Workspace* workspace) {
  const double part = warp_loss(t);
  if (threadIdx.x != 0) return;
  workspace->sums[blockIdx.x] = part;
  __threadfence();
  if (atomicAdd(&workspace->arrived, 1U) != kBlocks - 1) return;  // fault: uninitialised in shapes
  __threadfence();
  double sum = 0;
  for (int k = 0; k < kBlocks; ++k) sum += workspace->sums[k];
  *loss = sum / t.batch;
}

extern "C" cudaError_t triplet_loss(const float* anchor, const float* positive, const float* negative,
                                    float* loss, int64_t batch, int64_t dim, float margin,
                                    cudaStream_t stream) {
  const Triplets t{anchor, positive, negative, batch, dim, margin};
  Workspace* workspace = nullptr;
  if (const cudaError_t error = cudaMallocAsync(&workspace, sizeof(Workspace), stream)) return error;
  mean_loss<<<kBlocks, 32, 0, stream>>>(t, loss, workspace);
  cudaFreeAsync(workspace, stream);
  return cudaGetLastError();
}
