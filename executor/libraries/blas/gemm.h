// The one product behind all those of cuBLAS and cuBLASLt. The host computes it, so it is no kernel.
//
// A toolkit need not have cuBLAS's headers, so its enumerations are plain integers here.
#pragma once

#include <library_types.h>

#include <optional>

#include "executor/api/device.h"

namespace warpcheck::executor::blas {

// Of cublasStatus_t.
inline constexpr int success = 0;
inline constexpr int not_initialised = 1;
inline constexpr int invalid_value = 7;
inline constexpr int execution_failed = 13;

// Strides count elements.
struct Matrix {
  enum class Part : std::uint8_t { all, upper, lower };

  const char* name = "";
  const void* data = nullptr;
  ptx::Type type = ptx::Type::f32;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t row_stride = 1;
  std::int64_t column_stride = 1;
  std::int64_t batch_stride = 0;
  bool listed = false;  // `data` is an array of pointers, one for each member of the batch.
  // Of a triangular matrix: whatever is stored outside its part counts as zero, and on a unit diagonal as
  // one.
  Part part = Part::all;
  bool unit_diagonal = false;

  [[nodiscard]] Matrix transposed() const;
};

// As cuBLAS stores one. A leading dimension that is too small is a finding.
Matrix by_columns(Device& device, const char* name, const void* data, ptx::Type type, std::int64_t rows,
                  std::int64_t columns, std::int64_t leading, std::int64_t batch_stride);

// A factor, which is read from the device when the product runs if it has a `source`.
struct Scalar {
  double value = 1;
  std::optional<Matrix> source;
};

Scalar scalar(const char* name, const void* pointer, ptx::Type type, bool on_device);

// D = d_scale × activation(alpha × a_scale × b_scale × A B + beta × c_scale × C + bias)
struct Gemm {
  enum class Activation : std::uint8_t { none, relu, gelu, gelu_gradient };

  const char* function = "";
  std::int64_t batch = 1;
  Matrix a, b, c, d;
  int compute = 0;  // A cublasComputeType_t.
  Scalar alpha, beta, a_scale, b_scale, c_scale, d_scale;
  std::optional<Matrix> bias;
  Activation activation = Activation::none;
  std::optional<Matrix> auxiliary;  // The activation's argument: written, or read for its gradient.
  // Sums: of A and of B along the depth, and of the result along its rows.
  std::optional<Matrix> a_sums, b_sums, d_sums;
};

// Of cublasComputeType_t.
namespace compute {
inline constexpr int f16 = 64;
inline constexpr int f32 = 68;
inline constexpr int f64 = 70;
inline constexpr int s32 = 72;
inline constexpr int fast_f16 = 74;
inline constexpr int fast_bf16 = 75;
inline constexpr int fast_tf32 = 77;
inline constexpr int emulated_f64 = 79;
}  // namespace compute

// Of a cudaDataType.
ptx::Type element_type(Device& device, int type);
// Of the sums, and so of alpha and beta.
ptx::Type sum_type(int compute);

// Runs it on the stream, or adds it to the stream's capture.
void queue(Device& device, const Gemm& gemm, cudaStream_t stream);

// Runs `body` as run_work does, and gives a status of cuBLAS. The runtime's last error stays as it is.
template <class Body>
int run_blas(const Body& body) {
  const cudaError_t before = cudaPeekAtLastError();
  const cudaError_t error = run_work(body);
  Device::instance().last_error() = before;
  return error == cudaSuccess                    ? success
         : error == cudaErrorInvalidValue        ? invalid_value
         : error == cudaErrorInitializationError ? not_initialised
                                                 : execution_failed;
}

}  // namespace warpcheck::executor::blas
