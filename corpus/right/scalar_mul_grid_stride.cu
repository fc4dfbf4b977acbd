// A grid sized from the device that strides backwards, through a function that is not inlined. Both
// precisions.
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>

namespace {

template <typename T>
__device__ __noinline__ T times(T x, T s) {
  return x * s;
}

template <typename T>
__global__ void __launch_bounds__(256) scale(const T* x, T s, T* y, int64_t count) {
  const int64_t stride = int64_t{gridDim.x} * blockDim.x;
  for (int64_t i = count - 1 - (int64_t{blockIdx.x} * blockDim.x + threadIdx.x); i >= 0; i -= stride) {
    y[i] = times(x[i], s);
  }
}

template <typename T>
cudaError_t launch(const T* x, T s, T* y, int64_t count, cudaStream_t stream) {
  int device = 0;
  int processors = 0;
  cudaError_t error = cudaGetDevice(&device);
  if (error == cudaSuccess)
    error = cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device);
  if (error != cudaSuccess) return error;
  const int64_t blocks = std::min<int64_t>(count / 1024 + 1, 32 * processors);
  scale<<<blocks, 256, 0, stream>>>(x, s, y, count);
  return cudaGetLastError();
}

}  // namespace

extern "C" cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream) {
  return launch(x, s, y, count, stream);
}

extern "C" cudaError_t scalar_mul_f64(const double* x, double s, double* y, int64_t count,
                                      cudaStream_t stream) {
  return launch(x, s, y, count, stream);
}
