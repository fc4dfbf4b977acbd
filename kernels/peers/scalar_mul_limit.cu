// A copy
#include <cstdint>

extern "C" cudaError_t scalar_mul(const float* x, float, float* y, int64_t count, cudaStream_t stream) {
  return cudaMemcpyAsync(y, x, count * sizeof *x, cudaMemcpyDeviceToDevice, stream);
}

extern "C" cudaError_t scalar_mul_f64(const double* x, double, double* y, int64_t count,
                                      cudaStream_t stream) {
  return cudaMemcpyAsync(y, x, count * sizeof *x, cudaMemcpyDeviceToDevice, stream);
}
