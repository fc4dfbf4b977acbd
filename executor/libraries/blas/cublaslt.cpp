// cuBLASLt's descriptors and its product.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "executor/libraries/blas/gemm.h"

using namespace warpcheck::executor;
using namespace warpcheck::executor::blas;
using std::int64_t;
using warpcheck::ptx::Type;

namespace {

// A descriptor of any kind is the attributes that have been set, each of 8 bytes at most.
struct Descriptor {
  [[nodiscard]] int64_t get(int attribute, int64_t otherwise = 0) const {
    const auto found = attributes.find(attribute);
    return found != attributes.end() ? found->second : otherwise;
  }
  [[nodiscard]] const void* pointer(int attribute) const {
    return reinterpret_cast<const void*>(get(attribute));
  }

  // Any that is not among `known` must be zero.
  void require_only(Device& device, const char* kind, std::initializer_list<int> known) const {
    for (const auto& [attribute, value] : attributes) {
      if (value != 0 && std::ranges::count(known, attribute) == 0)
        device.lack(fmt::format("attribute number {} of cuBLASLt's {}", attribute, kind));
    }
  }

  std::map<int, int64_t> attributes;
};

// Of cublasLtMatrixLayoutAttribute_t.
namespace layout {
enum : std::uint8_t { type, order, rows, columns, leading, batch, batch_stride };
}

// Of cublasLtMatmulDescAttributes_t.
namespace matmul {
enum : std::uint8_t {
  compute,
  scale_type,
  pointer_mode,
  turns_a,
  turns_b,
  epilogue = 7,
  bias,
  bias_stride = 10,
  auxiliary,
  auxiliary_leading,
  auxiliary_stride,
  multiprocessors = 15,
  a_scale = 17,
  b_scale,
  c_scale,
  d_scale,
  auxiliary_type = 22,
  fast_sums = 25,
  bias_type
};
}

// The bits of cublasLtEpilogue_t.
namespace epilogue {
enum : std::uint16_t {
  relu = 2,
  bias = 4,
  relu_gradient = 8,
  d_sums = 16,
  gelu = 32,
  gelu_gradient = 64,
  auxiliary = 128,
  a_sums = 256,
  b_sums = 512
};
}

int create(Descriptor** descriptor, std::map<int, int64_t> attributes = {}) {
  if (descriptor == nullptr) return invalid_value;
  *descriptor = new Descriptor{std::move(attributes)};
  return success;
}

int destroy(const Descriptor* descriptor) {
  delete descriptor;
  return success;
}

int set(Descriptor* descriptor, int attribute, const void* value, std::size_t size) {
  if (descriptor == nullptr || value == nullptr || size > sizeof(int64_t)) return invalid_value;
  std::memcpy(&(descriptor->attributes[attribute] = 0), value, size);
  return success;
}

Matrix matrix_of(Device& device, const char* name, const void* data, const Descriptor* given,
                 bool turned = false) {
  using namespace layout;
  require(given != nullptr);
  const Descriptor& form = *given;
  form.require_only(device, "layouts", {type, order, rows, columns, leading, batch, batch_stride});
  if (form.get(order) > 1) device.lack("cuBLASLt's tiled orders of elements");
  const bool by_rows = form.get(order) == 1;
  const Matrix stored = by_columns(device, name, data, element_type(device, static_cast<int>(form.get(type))),
                                   form.get(by_rows ? columns : rows), form.get(by_rows ? rows : columns),
                                   form.get(leading), form.get(batch_stride));
  return by_rows != turned ? stored.transposed() : stored;
}

void add_epilogue(Device& device, const Descriptor& terms, Gemm& gemm) {
  const int64_t steps = terms.get(matmul::epilogue);
  const auto has = [&](int step) { return (steps & step) != 0; };
  if (has(epilogue::auxiliary) && has(epilogue::relu | epilogue::relu_gradient))
    device.lack("cuBLASLt's bit masks for ReLU");
  const auto type_of = [&](int attribute) {
    const auto given = static_cast<int>(terms.get(attribute, -1));
    return given >= 0 ? element_type(device, given)
           : size_of(gemm.a.type) == 1 && is_float(gemm.a.type) && gemm.d.type != Type::f16 ? Type::bf16
                                                                                            : gemm.d.type;
  };
  const auto vector = [&](int64_t length) {
    return Matrix{"the bias", terms.pointer(matmul::bias),   type_of(matmul::bias_type), length, 1, 1,
                  length,     terms.get(matmul::bias_stride)};
  };
  if (has(epilogue::bias)) gemm.bias = vector(gemm.d.rows);
  if (has(epilogue::a_sums)) gemm.a_sums = vector(gemm.d.rows);
  if (has(epilogue::b_sums)) gemm.b_sums = vector(gemm.d.columns);
  if (has(epilogue::d_sums)) gemm.d_sums = vector(gemm.d.rows);
  if (has(epilogue::auxiliary)) {
    gemm.auxiliary = by_columns(device, "the auxiliary matrix", terms.pointer(matmul::auxiliary),
                                type_of(matmul::auxiliary_type), gemm.d.rows, gemm.d.columns,
                                terms.get(matmul::auxiliary_leading), terms.get(matmul::auxiliary_stride));
  }
  using enum Gemm::Activation;
  gemm.activation = has(epilogue::relu)            ? relu
                    : has(epilogue::gelu)          ? gelu
                    : has(epilogue::gelu_gradient) ? gelu_gradient
                                                   : none;
  require(gemm.activation != gelu_gradient || gemm.auxiliary);
}

void check_shapes(const Device& device, const Gemm& gemm) {
  const auto& [a, b, c, d] = std::tie(gemm.a, gemm.b, gemm.c, gemm.d);
  if (a.columns == b.rows && a.rows == d.rows && b.columns == d.columns && c.rows == d.rows &&
      c.columns == d.columns)
    return;
  device.fail(
      cudaErrorInvalidValue,
      {.kind = Kind::launch_error,
       .message = fmt::format("cublasLtMatmul does not run: A is {} x {}, B {} x {}, C {} x {} and D {} x {}",
                              a.rows, a.columns, b.rows, b.columns, c.rows, c.columns, d.rows, d.columns),
       .variant = "cuBLAS shapes"});
}

struct Heuristic {
  std::array<std::uint64_t, 8> algorithm;
  std::size_t workspace;
  int status;
  float waves;
  std::array<int, 4> reserved;
};

}  // namespace

extern "C" {

int cublasLtCreate(Descriptor** handle) { return create(handle); }
int cublasLtDestroy(const Descriptor* handle) { return destroy(handle); }

int cublasLtMatrixLayoutCreate(Descriptor** form, int type, int64_t rows, int64_t columns, int64_t leading) {
  return create(
      form,
      {{layout::type, type}, {layout::rows, rows}, {layout::columns, columns}, {layout::leading, leading}});
}
int cublasLtMatrixLayoutDestroy(const Descriptor* form) { return destroy(form); }
int cublasLtMatrixLayoutSetAttribute(Descriptor* form, int attribute, const void* value, std::size_t size) {
  return set(form, attribute, value, size);
}

int cublasLtMatmulDescCreate(Descriptor** terms, int compute, int scale_type) {
  return create(terms, {{matmul::compute, compute}, {matmul::scale_type, scale_type}});
}
int cublasLtMatmulDescDestroy(const Descriptor* terms) { return destroy(terms); }
int cublasLtMatmulDescSetAttribute(Descriptor* terms, int attribute, const void* value, std::size_t size) {
  return set(terms, attribute, value, size);
}

int cublasLtMatmulPreferenceCreate(Descriptor** preference) { return create(preference); }
int cublasLtMatmulPreferenceDestroy(const Descriptor* preference) { return destroy(preference); }
int cublasLtMatmulPreferenceSetAttribute(Descriptor* preference, int attribute, const void* value,
                                         std::size_t size) {
  return set(preference, attribute, value, size);
}

// There is one algorithm, which needs no workspace.
int cublasLtMatmulAlgoGetHeuristic(const void*, const void*, const void*, const void*, const void*,
                                   const void*, const void*, int wanted, Heuristic* results, int* count) {
  if (wanted < 1 || results == nullptr || count == nullptr) return invalid_value;
  *results = {.waves = 1};
  *count = 1;
  return success;
}

int cublasLtMatmul(const void* handle, const Descriptor* given, const void* alpha, const void* a,
                   const Descriptor* a_form, const void* b, const Descriptor* b_form, const void* beta,
                   const void* c, const Descriptor* c_form, void* d, const Descriptor* d_form, const void*,
                   void*, std::size_t, cudaStream_t stream) {
  return run_blas([&](Device& device) {
    using namespace matmul;
    require(handle != nullptr, cudaErrorInitializationError);
    require(given != nullptr);
    const Descriptor& terms = *given;
    terms.require_only(device, "products",
                       {matmul::compute, scale_type, pointer_mode, turns_a, turns_b, matmul::epilogue, bias,
                        bias_stride, auxiliary, auxiliary_leading, auxiliary_stride, multiprocessors, a_scale,
                        b_scale, c_scale, d_scale, auxiliary_type, fast_sums, bias_type});
    if (terms.get(pointer_mode) > 1) device.lack("cuBLASLt's vectors of scales");
    const Type type = element_type(device, static_cast<int>(terms.get(scale_type)));
    const auto scale = [&](int attribute) {
      return terms.get(attribute) != 0 ? scalar("a scale", terms.pointer(attribute), Type::f32, true)
                                       : Scalar{};
    };
    Gemm gemm{.function = "cublasLtMatmul",
              .a = matrix_of(device, "A", a, a_form, terms.get(turns_a) != 0),
              .b = matrix_of(device, "B", b, b_form, terms.get(turns_b) != 0),
              .c = matrix_of(device, "C", c, c_form != nullptr ? c_form : d_form),
              .d = matrix_of(device, "D", d, d_form),
              .compute = static_cast<int>(terms.get(matmul::compute)),
              .alpha = scalar("alpha", alpha, type, terms.get(pointer_mode) != 0),
              .beta = scalar("beta", beta, type, terms.get(pointer_mode) != 0),
              .a_scale = scale(a_scale),
              .b_scale = scale(b_scale),
              .c_scale = scale(c_scale),
              .d_scale = scale(d_scale)};
    gemm.batch = d_form->get(layout::batch, 1);
    check_shapes(device, gemm);
    add_epilogue(device, terms, gemm);
    queue(device, gemm, stream);
  });
}

}  // extern "C"
