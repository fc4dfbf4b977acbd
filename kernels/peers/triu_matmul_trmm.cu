// cuBLAS trmm
#include <cublas_v2.h>

#include <cstdint>

namespace {

// To cuBLAS, a row-major upper-triangular factor on the left is a lower-triangular one on the right.
template <class T, class Trmm>
cudaError_t multiply(Trmm trmm, const T* a, const T* b, T* c, int64_t size) {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) cublasCreate(&handle);
  const T one = 1;
  const auto n = static_cast<int>(size);
  const cublasStatus_t status = trmm(handle, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N,
                                     CUBLAS_DIAG_NON_UNIT, n, n, &one, a, n, b, n, c, n);
  return status == CUBLAS_STATUS_SUCCESS ? cudaSuccess : cudaErrorNotSupported;
}

}  // namespace

extern "C" cudaError_t triu_matmul(const float* a, const float* b, float* c, int64_t n, cudaStream_t) {
  return multiply(cublasStrmm, a, b, c, n);
}

extern "C" cudaError_t triu_matmul_f64(const double* a, const double* b, double* c, int64_t n, cudaStream_t) {
  return multiply(cublasDtrmm, a, b, c, n);
}
