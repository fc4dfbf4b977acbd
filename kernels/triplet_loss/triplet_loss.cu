// torch.nn.TripletMarginLoss: a warp for each row, then one block for the mean.
#include "../common/arguments.h"
#include "../common/portable.h"
#include "../warpcheck_kernels.h"

namespace warpcheck::kernels {
namespace {

__device__ double warp_sum(double value) {
  for (int offset = warp_size / 2; offset > 0; offset /= 2) value += __shfl_xor_sync(~0U, value, offset);
  return value;
}

template <class T>
__global__ void row_losses(const T* anchor, const T* positive, const T* negative, double* losses, int64_t dim,
                           T margin) {
  const int64_t start = blockIdx.x * dim;
  double near = 0;
  double far = 0;
  for (int64_t i = start + threadIdx.x; i < start + dim; i += warp_size) {
    const double p = anchor[i] - positive[i] + T(1e-6);
    const double n = anchor[i] - negative[i] + T(1e-6);
    near += p * p;
    far += n * n;
  }
  const double loss = margin + (sqrt(warp_sum(near)) - sqrt(warp_sum(far)));
  if (threadIdx.x == 0) losses[blockIdx.x] = loss < 0 ? 0 : loss;
}

template <class T>
__global__ void mean(const double* losses, int64_t batch, T* loss) {
  double sum = 0;
  for (int64_t i = threadIdx.x; i < batch; i += warp_size) sum += losses[i];
  sum = warp_sum(sum);
  if (threadIdx.x == 0) *loss = static_cast<T>(sum / static_cast<double>(batch));
}

template <class T>
cudaError_t run(const T* anchor, const T* positive, const T* negative, T* loss, int64_t batch, int64_t dim,
                T margin, cudaStream_t stream) {
  if (!is_array(anchor, batch, dim) || !is_array(positive, batch, dim) || !is_array(negative, batch, dim) ||
      !is_array(loss, 1) || !(margin > 0) || batch > max_grid_blocks) {
    return cudaErrorInvalidValue;
  }
  double* losses = nullptr;
  if (batch > 0) {
    if (const cudaError_t error = cudaMallocAsync(&losses, batch * sizeof(double), stream)) return error;
    row_losses<<<batch, warp_size, 0, stream>>>(anchor, positive, negative, losses, dim, margin);
  }
  mean<<<1, warp_size, 0, stream>>>(losses, batch, loss);
  if (batch > 0) cudaFreeAsync(losses, stream);
  return cudaGetLastError();
}

}  // namespace
}  // namespace warpcheck::kernels

cudaError_t triplet_loss(const float* anchor, const float* positive, const float* negative, float* loss,
                         int64_t batch, int64_t dim, float margin, cudaStream_t stream) {
  return warpcheck::kernels::run(anchor, positive, negative, loss, batch, dim, margin, stream);
}

cudaError_t triplet_loss_f64(const double* anchor, const double* positive, const double* negative,
                             double* loss, int64_t batch, int64_t dim, double margin, cudaStream_t stream) {
  return warpcheck::kernels::run(anchor, positive, negative, loss, batch, dim, margin, stream);
}
