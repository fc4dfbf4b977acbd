// cuBLAS's handles and products.
#include <map>

#include "executor/libraries/blas/gemm.h"

using namespace warpcheck::executor;
using namespace warpcheck::executor::blas;
using std::int64_t;
using warpcheck::ptx::Type;

namespace {

struct Handle {
  cudaStream_t stream = nullptr;
  int math_mode = 0;
  int pointer_mode = 0;  // 1 if alpha and beta are on the device.
};

constexpr int tf32_math = 3;
constexpr int math_mode_bits = 15;

std::map<const void*, std::unique_ptr<Handle>>& handles() {
  static auto& all = *new std::map<const void*, std::unique_ptr<Handle>>;
  return all;
}

// A PyTorch file has handles of its own, for the products that PyTorch computes.
template <class Body>
int with_handle(const void* handle, const char* function, const Body& body) {
  return run_blas([&](Device& device) {
    require(handle != nullptr, cudaErrorInitializationError);
    const auto found = handles().find(handle);
    if (found == handles().end())
      device.lack(std::string("the function ") + function + " for a handle that cublasCreate did not make");
    body(device, *found->second);
  });
}

struct Operand {
  const void* data;
  int type;  // A cudaDataType.
  int leading;
  int64_t batch_stride = 0;
};

struct Call {
  const char* function;
  const void* handle;
  int turns_a, turns_b, m, n, k;
  const void* alpha;
  Operand a, b;
  const void* beta;
  Operand c;
  int compute;
  int batch = 1;
  bool listed = false;
};

// Callers of the cuBLAS before version 11 give a cudaDataType.
int compute_type(int given, const Handle& handle) {
  const int type = given == CUDA_R_16F   ? compute::f16
                   : given == CUDA_R_32F ? compute::f32
                   : given == CUDA_R_64F ? compute::f64
                   : given == CUDA_R_32I ? compute::s32
                                         : given;
  return type == compute::f32 && (handle.math_mode & math_mode_bits) == tf32_math ? compute::fast_tf32 : type;
}

Gemm with_scalars(const char* function, const Handle& handle, int compute, const void* alpha,
                  const void* beta) {
  return {.function = function,
          .compute = compute,
          .alpha = scalar("alpha", alpha, sum_type(compute), handle.pointer_mode != 0),
          .beta = scalar("beta", beta, sum_type(compute), handle.pointer_mode != 0)};
}

int gemm(const Call& call) {
  return with_handle(call.handle, call.function, [&](Device& device, const Handle& handle) {
    const auto matrix = [&](const char* name, const Operand& operand, int turned, int rows, int columns) {
      if (turned != 0) std::swap(rows, columns);
      Matrix stored = by_columns(device, name, operand.data, element_type(device, operand.type), rows,
                                 columns, operand.leading, operand.batch_stride);
      stored.listed = call.listed;
      return turned != 0 ? stored.transposed() : stored;
    };
    Gemm product =
        with_scalars(call.function, handle, compute_type(call.compute, handle), call.alpha, call.beta);
    product.batch = call.batch;
    product.a = matrix("A", call.a, call.turns_a, call.m, call.k);
    product.b = matrix("B", call.b, call.turns_b, call.k, call.n);
    product.c = product.d = matrix("C", call.c, 0, call.m, call.n);
    queue(device, product, handle.stream);
  });
}

int gemv(const char* function, const void* handle, int turned, int m, int n, const void* alpha, Operand a,
         const void* x, int x_stride, const void* beta, void* y, int y_stride) {
  return with_handle(handle, function, [&](Device& device, const Handle& own) {
    require(x_stride != 0 && y_stride != 0);
    if (x_stride < 0 || y_stride < 0) device.lack("cuBLAS's vectors that run backwards");
    Gemm product = with_scalars(function, own, compute_type(a.type, {}), alpha, beta);
    product.a = by_columns(device, "A", a.data, element_type(device, a.type), m, n, a.leading, 0);
    if (turned != 0) product.a = product.a.transposed();
    product.b = {"x", x, product.a.type, product.a.columns, 1, x_stride};
    product.c = product.d = {"y", y, product.a.type, product.a.rows, 1, y_stride};
    if (m != 0 && n != 0) queue(device, product, own.stream);
  });
}

// Each is 1 or 0, as in cuBLAS's enumerations.
struct Triangle {
  int on_the_right, upper, turned, unit_diagonal;
};

int trmm(const char* function, const void* handle, Triangle form, int m, int n, const void* alpha, Operand a,
         Operand b, Operand c) {
  return with_handle(handle, function, [&](Device& device, const Handle& own) {
    const Type type = element_type(device, a.type);
    const int side = form.on_the_right != 0 ? n : m;
    Gemm product{.function = function,
                 .a = by_columns(device, "A", a.data, type, side, side, a.leading, 0),
                 .b = by_columns(device, "B", b.data, type, m, n, b.leading, 0),
                 .d = by_columns(device, "C", c.data, type, m, n, c.leading, 0),
                 .compute = compute_type(a.type, {}),
                 .alpha = scalar("alpha", alpha, type, own.pointer_mode != 0),
                 .beta = {0}};
    product.a.part = form.upper != 0 ? Matrix::Part::upper : Matrix::Part::lower;
    product.a.unit_diagonal = form.unit_diagonal != 0;
    if (form.turned != 0) product.a = product.a.transposed();
    if (form.on_the_right != 0) std::swap(product.a, product.b);
    queue(device, product, own.stream);
  });
}

int copy_columns(int rows, int columns, int size, const void* from, int from_leading, void* to,
                 int to_leading, cudaMemcpyKind kind) {
  const auto bytes = [&](int count) { return static_cast<std::size_t>(count) * size; };
  return cudaMemcpy2D(to, bytes(to_leading), from, bytes(from_leading), bytes(rows), columns, kind) ==
                 cudaSuccess
             ? success
             : invalid_value;
}

}  // namespace

#define WARPCHECK_SETTING(setter, getter, member)                                             \
  int setter(const void* handle, decltype(Handle::member) value) {                            \
    return with_handle(handle, __func__, [&](Device&, Handle& own) { own.member = value; });  \
  }                                                                                           \
  int getter(const void* handle, decltype(Handle::member)* value) {                           \
    return with_handle(handle, __func__, [&](Device&, Handle& own) { *value = own.member; }); \
  }

#define WARPCHECK_SIZES const void *handle, int turns_a, int turns_b, int m, int n, int k, const void *alpha
#define WARPCHECK_CALL(name) name, handle, turns_a, turns_b, m, n, k, alpha

#define WARPCHECK_GEMM(letter, ending, type)                                                         \
  int cublas##letter##gemm##ending(WARPCHECK_SIZES, const void* a, int lda, const void* b, int ldb,  \
                                   const void* beta, void* c, int ldc) {                             \
    return gemm({WARPCHECK_CALL("cublas" #letter "gemm"),                                            \
                 {a, type, lda},                                                                     \
                 {b, type, ldb},                                                                     \
                 beta,                                                                               \
                 {c, type, ldc},                                                                     \
                 type});                                                                             \
  }                                                                                                  \
  int cublas##letter##gemmBatched(WARPCHECK_SIZES, const void* a, int lda, const void* b, int ldb,   \
                                  const void* beta, void* c, int ldc, int batch) {                   \
    return gemm({WARPCHECK_CALL(__func__),                                                           \
                 {a, type, lda},                                                                     \
                 {b, type, ldb},                                                                     \
                 beta,                                                                               \
                 {c, type, ldc},                                                                     \
                 type,                                                                               \
                 batch,                                                                              \
                 true});                                                                             \
  }                                                                                                  \
  int cublas##letter##gemmStridedBatched(WARPCHECK_SIZES, const void* a, int lda, int64_t a_stride,  \
                                         const void* b, int ldb, int64_t b_stride, const void* beta, \
                                         void* c, int ldc, int64_t c_stride, int batch) {            \
    return gemm({WARPCHECK_CALL(__func__),                                                           \
                 {a, type, lda, a_stride},                                                           \
                 {b, type, ldb, b_stride},                                                           \
                 beta,                                                                               \
                 {c, type, ldc, c_stride},                                                           \
                 type,                                                                               \
                 batch});                                                                            \
  }

#define WARPCHECK_GEMV(letter, type)                                                                        \
  int cublas##letter##gemv_v2(const void* handle, int turned, int m, int n, const void* alpha,              \
                              const void* a, int lda, const void* x, int x_stride, const void* beta,        \
                              void* y, int y_stride) {                                                      \
    return gemv("cublas" #letter "gemv", handle, turned, m, n, alpha, {a, type, lda}, x, x_stride, beta, y, \
                y_stride);                                                                                  \
  }

#define WARPCHECK_TRMM(letter, type)                                                                       \
  int cublas##letter##trmm_v2(const void* handle, int side, int upper, int turned, int unit, int m, int n, \
                              const void* alpha, const void* a, int lda, const void* b, int ldb, void* c,  \
                              int ldc) {                                                                   \
    return trmm("cublas" #letter "trmm", handle, {side, upper, turned, unit}, m, n, alpha, {a, type, lda}, \
                {b, type, ldb}, {c, type, ldc});                                                           \
  }

extern "C" {

int cublasCreate_v2(void** handle) {
  return run_blas([&](Device&) {
    require(handle != nullptr);
    auto made = std::make_unique<Handle>();
    *handle = made.get();
    handles()[*handle] = std::move(made);
  });
}

// It waits for the device.
int cublasDestroy_v2(const void* handle) {
  return with_handle(handle, "cublasDestroy", [&](Device& device, Handle&) {
    device.synchronise();
    handles().erase(handle);
  });
}

int cublasSetWorkspace_v2(const void* handle, void*, std::size_t) {
  return handle != nullptr ? success : not_initialised;
}

const char* cublasGetStatusName(int status) {
  return status == success           ? "CUBLAS_STATUS_SUCCESS"
         : status == not_initialised ? "CUBLAS_STATUS_NOT_INITIALIZED"
         : status == invalid_value   ? "CUBLAS_STATUS_INVALID_VALUE"
                                     : "CUBLAS_STATUS_EXECUTION_FAILED";
}

const char* cublasGetStatusString(int status) { return cublasGetStatusName(status); }

WARPCHECK_SETTING(cublasSetStream_v2, cublasGetStream_v2, stream)
WARPCHECK_SETTING(cublasSetMathMode, cublasGetMathMode, math_mode)
WARPCHECK_SETTING(cublasSetPointerMode_v2, cublasGetPointerMode_v2, pointer_mode)

int cublasSetMatrix(int rows, int columns, int size, const void* from, int from_leading, void* to,
                    int to_leading) {
  return copy_columns(rows, columns, size, from, from_leading, to, to_leading, cudaMemcpyHostToDevice);
}

int cublasGetMatrix(int rows, int columns, int size, const void* from, int from_leading, void* to,
                    int to_leading) {
  return copy_columns(rows, columns, size, from, from_leading, to, to_leading, cudaMemcpyDeviceToHost);
}

int cublasSetVector(int count, int size, const void* from, int from_stride, void* to, int to_stride) {
  return cublasSetMatrix(1, count, size, from, from_stride, to, to_stride);
}

int cublasGetVector(int count, int size, const void* from, int from_stride, void* to, int to_stride) {
  return cublasGetMatrix(1, count, size, from, from_stride, to, to_stride);
}

WARPCHECK_GEMM(S, _v2, CUDA_R_32F)
WARPCHECK_GEMM(D, _v2, CUDA_R_64F)
WARPCHECK_GEMM(H, , CUDA_R_16F)
WARPCHECK_GEMV(S, CUDA_R_32F)
WARPCHECK_GEMV(D, CUDA_R_64F)
WARPCHECK_TRMM(S, CUDA_R_32F)
WARPCHECK_TRMM(D, CUDA_R_64F)

int cublasSgemmEx(WARPCHECK_SIZES, const void* a, int a_type, int lda, const void* b, int b_type, int ldb,
                  const void* beta, void* c, int c_type, int ldc) {
  return gemm(
      {WARPCHECK_CALL(__func__), {a, a_type, lda}, {b, b_type, ldb}, beta, {c, c_type, ldc}, compute::f32});
}

int cublasGemmEx(WARPCHECK_SIZES, const void* a, int a_type, int lda, const void* b, int b_type, int ldb,
                 const void* beta, void* c, int c_type, int ldc, int compute, int) {
  return gemm(
      {WARPCHECK_CALL(__func__), {a, a_type, lda}, {b, b_type, ldb}, beta, {c, c_type, ldc}, compute});
}

int cublasGemmBatchedEx(WARPCHECK_SIZES, const void* a, int a_type, int lda, const void* b, int b_type,
                        int ldb, const void* beta, void* c, int c_type, int ldc, int batch, int compute,
                        int) {
  return gemm({WARPCHECK_CALL(__func__),
               {a, a_type, lda},
               {b, b_type, ldb},
               beta,
               {c, c_type, ldc},
               compute,
               batch,
               true});
}

int cublasGemmStridedBatchedEx(WARPCHECK_SIZES, const void* a, int a_type, int lda, int64_t a_stride,
                               const void* b, int b_type, int ldb, int64_t b_stride, const void* beta,
                               void* c, int c_type, int ldc, int64_t c_stride, int batch, int compute, int) {
  return gemm({WARPCHECK_CALL(__func__),
               {a, a_type, lda, a_stride},
               {b, b_type, ldb, b_stride},
               beta,
               {c, c_type, ldc, c_stride},
               compute,
               batch});
}

}  // extern "C"
