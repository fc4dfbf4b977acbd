// The kernels that specs.py calls. Each is right for contiguous tensors.
#include <c10/cuda/CUDAStream.h>
#include <torch/extension.h>

using torch::Tensor;

namespace {

constexpr int threads = 64;

cudaStream_t stream() { return c10::cuda::getCurrentCUDAStream(); }
unsigned blocks_for(int64_t count) { return (count + threads - 1) / threads; }
__device__ int64_t thread_index() { return blockIdx.x * int64_t{threads} + threadIdx.x; }

__device__ float block_sum(float value) {
  __shared__ float sums[threads / 32];
  for (int lanes = 16; lanes > 0; lanes /= 2) value += __shfl_xor_sync(~0u, value, lanes);
  __syncthreads();
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = value;
  __syncthreads();
  return sums[0] + sums[1];
}

__global__ void axpy_kernel(int64_t n, float a, const float* x, const float* y, float* out) {
  if (const int64_t i = thread_index(); i < n) out[i] = a * x[i] + y[i];
}

template <class T>
__global__ void rms_norm_kernel(const T* x, const T* gain, T* y, int64_t cols, float eps) {
  x += blockIdx.x * cols;
  y += blockIdx.x * cols;
  float squares = 0;
  for (int64_t j = threadIdx.x; j < cols; j += threads) squares += float(x[j]) * float(x[j]);
  const float scale = rsqrtf(block_sum(squares) / cols + eps);
  for (int64_t j = threadIdx.x; j < cols; j += threads) y[j] = float(x[j]) * scale * float(gain[j]);
}

// A negative index gives a row of zeros.
__global__ void gather_kernel(const float* table, const int64_t* rows, float* out, int64_t count,
                              int64_t width) {
  const int64_t i = thread_index();
  if (i < count * width) out[i] = rows[i / width] < 0 ? 0 : table[rows[i / width] * width + i % width];
}

__global__ void segment_sum_kernel(const float* x, const int* offsets, float* sums) {
  float sum = 0;
  for (int64_t j = offsets[blockIdx.x] + threadIdx.x; j < offsets[blockIdx.x + 1]; j += threads) sum += x[j];
  sum = block_sum(sum);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

__global__ void multiply_kernel(const float* a, const float* b, float* out, int64_t n) {
  if (const int64_t i = thread_index(); i < n) out[i] = a[i] * b[i];
}

}  // namespace

void axpy(int64_t n, double a, const Tensor& x, const Tensor& y, const Tensor& out) {
  if (n == 0) return;
  axpy_kernel<<<blocks_for(n), threads, 0, stream()>>>(n, a, x.data_ptr<float>(), y.data_ptr<float>(),
                                                       out.data_ptr<float>());
}

template <class T>
Tensor rms_norm_of(const Tensor& x, const Tensor& gain, double eps) {
  Tensor y = torch::empty_like(x);
  if (x.numel() == 0) return y;
  rms_norm_kernel<<<x.size(0), threads, 0, stream()>>>(x.data_ptr<T>(), gain.data_ptr<T>(), y.data_ptr<T>(),
                                                       x.size(1), eps);
  return y;
}

Tensor rms_norm(const Tensor& x, const Tensor& gain, double eps) {
  if (x.scalar_type() == torch::kBFloat16) return rms_norm_of<at::BFloat16>(x, gain, eps);
  TORCH_CHECK(x.scalar_type() == torch::kFloat32, "float32 or bfloat16 only");
  return rms_norm_of<float>(x, gain, eps);
}

Tensor gather(const Tensor& table, const Tensor& rows) {
  Tensor out = torch::empty({rows.size(0), table.size(1)}, table.options());
  if (out.numel() == 0) return out;
  gather_kernel<<<blocks_for(out.numel()), threads, 0, stream()>>>(
      table.data_ptr<float>(), rows.data_ptr<int64_t>(), out.data_ptr<float>(), out.size(0), out.size(1));
  return out;
}

Tensor segment_sum(const Tensor& x, const Tensor& offsets) {
  Tensor sums = torch::empty({offsets.size(0) - 1}, x.options());
  if (sums.numel() == 0) return sums;
  segment_sum_kernel<<<sums.numel(), threads, 0, stream()>>>(x.data_ptr<float>(), offsets.data_ptr<int>(),
                                                             sums.data_ptr<float>());
  return sums;
}

Tensor multiply(const Tensor& a, const Tensor& b) {
  Tensor out = torch::empty_like(a);
  if (out.numel() == 0) return out;
  multiply_kernel<<<blocks_for(out.numel()), threads, 0, stream()>>>(a.data_ptr<float>(), b.data_ptr<float>(),
                                                                     out.data_ptr<float>(), out.numel());
  return out;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("axpy", &axpy);
  module.def("rms_norm", &rms_norm);
  module.def("gather", &gather);
  module.def("segment_sum", &segment_sum);
  module.def("multiply", &multiply);
}
