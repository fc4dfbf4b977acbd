#include "executor/libraries/blas/gemm.h"

#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include "executor/libraries/blas/values.h"
#include "executor/machine/default_arithmetic.h"

namespace warpcheck::executor::blas {
namespace {

using ptx::Type;
using std::int64_t;
using Activation = Gemm::Activation;

// In units of CallStatistics::cost. Unless a call must run in full, a dearer product is skipped as blocks
// are.
constexpr double terms_per_cost = 48;
constexpr double cost_per_element = 2;
constexpr double most_sampled_cost = 2e7;
constexpr double most_automatic_cost = 1e10;

// cuBLASLt's GELU is the approximation by tanh.
constexpr double gelu_scale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double gelu_cubic = 0.044715;

double gelu_tanh(double x) { return std::tanh(gelu_scale * (x + gelu_cubic * x * x * x)); }
double gelu(double x) { return x * (1 + gelu_tanh(x)) / 2; }
double gelu_slope(double x) {
  const double t = gelu_tanh(x);
  return (1 + t + x * (1 - t * t) * gelu_scale * (1 + 3 * gelu_cubic * x * x)) / 2;
}

// Of each row, or of each column, as one column.
Values sums_of(const Values& values, bool of_rows) {
  Values sums(of_rows ? values.rows : values.columns, 1);
  for (int64_t at = 0; at < values.rows * values.columns; ++at) {
    const int64_t line = of_rows ? at % values.rows : at / values.rows;
    sums.numbers[line] += values.numbers[at];
    sums.states[line] = sums.states[line] | values.states[at];
  }
  return sums;
}

class Member {
 public:
  Member(Accesses& accesses, const Gemm& gemm, int64_t index)
      : accesses_(accesses), gemm_(gemm), index_(index) {}

  void run() {
    const double alpha = value(gemm_.alpha) * value(gemm_.a_scale) * value(gemm_.b_scale);
    const double beta = value(gemm_.beta) * value(gemm_.c_scale);
    const double d_scale = value(gemm_.d_scale);
    Values d = alpha != 0 ? product() : Values(gemm_.d.rows, gemm_.d.columns);
    change(d, [&](double x) { return alpha * x; });
    if (beta != 0) combine(d, gemm_.c, [&](double x, double c) { return x + beta * c; });
    if (gemm_.bias) combine(d, *gemm_.bias, std::plus());
    if (gemm_.activation == Activation::gelu_gradient) {
      combine(d, *gemm_.auxiliary, [](double x, double argument) { return x * gelu_slope(argument); });
    } else if (gemm_.auxiliary) {
      accesses_.write(*gemm_.auxiliary, index_, d);
    }
    if (gemm_.activation == Activation::relu) change(d, [](double x) { return x < 0 ? 0 : x; });
    if (gemm_.activation == Activation::gelu) change(d, gelu);
    if (gemm_.d_sums) accesses_.write(*gemm_.d_sums, index_, sums_of(d, true));
    if (d_scale != 1) change(d, [&](double x) { return d_scale * x; });
    accesses_.write(gemm_.d, index_, d);
  }

  void skip() {
    for (const Matrix& matrix : {gemm_.a, gemm_.b}) accesses_.skip(matrix, index_, false);
    if (value(gemm_.beta) != 0) accesses_.skip(gemm_.c, index_, false);
    if (gemm_.auxiliary)
      accesses_.skip(*gemm_.auxiliary, index_, gemm_.activation != Activation::gelu_gradient);
    for (const std::optional<Matrix>& matrix :
         {gemm_.a_sums, gemm_.b_sums, gemm_.d_sums, std::optional(gemm_.d)}) {
      if (matrix) accesses_.skip(*matrix, index_, true);
    }
  }

 private:
  double value(const Scalar& scalar) {
    if (!scalar.source) return scalar.value;
    const Values one = accesses_.read(*scalar.source, 0);
    of_scalars_ = of_scalars_ | one.states[0];
    return one.numbers[0];
  }

  Values product() {
    const Values a = accesses_.read(gemm_.a, index_);
    const Values b = accesses_.read(gemm_.b, index_);
    const Values rows = sums_of(a, true);
    const Values columns = sums_of(b, false);
    if (gemm_.a_sums) accesses_.write(*gemm_.a_sums, index_, rows);
    if (gemm_.b_sums) accesses_.write(*gemm_.b_sums, index_, columns);
    Values d = product_of(a, b, gemm_.a.type, gemm_.compute);
    for (int64_t n = 0; n < d.columns; ++n) {
      for (int64_t m = 0; m < d.rows; ++m)
        d.states[d.at(m, n)] = rows.states[m] | columns.states[n] | of_scalars_;
    }
    return d;
  }

  // Each step of the epilogue is rounded as the sums are, but to no less than float32.
  [[nodiscard]] double rounded(double x) const {
    const Type type = sum_type(gemm_.compute);
    return type == Type::f64 || type == Type::s32 ? x : static_cast<float>(x);
  }

  template <class Change>
  void change(Values& d, Change function) const {
    for (double& number : d.numbers) number = rounded(function(number));
  }

  // The other matrix may be one column, which then serves each of D's.
  template <class Combine>
  void combine(Values& d, const Matrix& matrix, Combine function) {
    const Values other = accesses_.read(matrix, index_);
    for (int64_t n = 0; n < d.columns; ++n) {
      for (int64_t m = 0; m < d.rows; ++m) {
        const int64_t at = other.at(m, other.columns == 1 ? 0 : n);
        d.numbers[d.at(m, n)] = rounded(function(d.numbers[d.at(m, n)], other.numbers[at]));
        d.states[d.at(m, n)] = d.states[d.at(m, n)] | other.states[at];
      }
    }
  }

  Accesses& accesses_;
  const Gemm& gemm_;
  const int64_t index_;
  ByteState of_scalars_ = ByteState::defined;
};

void run(Device& device, const Gemm& gemm, cudaStream_t stream) {
  const DefaultArithmetic arithmetic;
  device.timeline.queue(device.streams.find(stream));
  const auto m = static_cast<double>(gemm.d.rows);
  const auto n = static_cast<double>(gemm.d.columns);
  const auto k = static_cast<double>(gemm.a.columns);
  const double cost = static_cast<double>(gemm.batch) *
                      (m * n * k / terms_per_cost + (m * n + m * k + k * n) * cost_per_element);
  const CallOptions& options = device.machine.options;
  const bool skips = options.coverage_probe ||
                     (options.extent != Extent::full &&
                      cost > (options.extent == Extent::sampled ? most_sampled_cost : most_automatic_cost));
  device.statistics.sampled |= skips;
  device.statistics.cost += skips ? 0 : static_cast<std::uint64_t>(cost);
  Accesses accesses(device, gemm.function);
  for (int64_t index = 0; index < gemm.batch; ++index) {
    Member member(accesses, gemm, index);
    skips ? member.skip() : member.run();
  }
}

}  // namespace

Matrix Matrix::transposed() const {
  Matrix turned = *this;
  std::swap(turned.rows, turned.columns);
  std::swap(turned.row_stride, turned.column_stride);
  if (part != Part::all) turned.part = part == Part::upper ? Part::lower : Part::upper;
  return turned;
}

Matrix by_columns(Device& device, const char* name, const void* data, Type type, int64_t rows,
                  int64_t columns, int64_t leading, int64_t batch_stride) {
  if (rows < 0 || columns < 0 || leading < std::max<int64_t>(rows, 1)) {
    device.fail(cudaErrorInvalidValue,
                {.kind = Kind::launch_error,
                 .message = fmt::format("cuBLAS's product does not run: {} is stored as {} x {} elements, "
                                        "with a leading dimension of {}",
                                        name, rows, columns, leading),
                 .variant = std::string("cuBLAS ") + name});
  }
  return {name, data, type, rows, columns, 1, leading, batch_stride};
}

Scalar scalar(const char* name, const void* pointer, Type type, bool on_device) {
  require(pointer != nullptr);
  if (on_device) return {.source = Matrix{name, pointer, type}};
  if (const Allocation* allocation =
          Device::instance().machine.memory.find(reinterpret_cast<Address>(pointer));
      allocation != nullptr && !allocation->on_host()) {
    Device::instance().fail(
        cudaErrorInvalidValue,
        {.kind = Kind::crash,
         .message = fmt::format(
             "cuBLAS reads {} on the host, and it is in device memory: set the pointer mode", name),
         .variant = "pointer mode"});
  }
  std::uint64_t bits = 0;
  std::memcpy(&bits, pointer, size_of(type));
  return {number_of(bits, type)};
}

Type element_type(Device& device, int type) {
  constexpr std::array<std::pair<int, Type>, 8> types{{{CUDA_R_32F, Type::f32},
                                                       {CUDA_R_64F, Type::f64},
                                                       {CUDA_R_16F, Type::f16},
                                                       {CUDA_R_16BF, Type::bf16},
                                                       {CUDA_R_8I, Type::s8},
                                                       {CUDA_R_32I, Type::s32},
                                                       {CUDA_R_8F_E4M3, Type::e4m3},
                                                       {CUDA_R_8F_E5M2, Type::e5m2}}};
  for (const auto& [number, element] : types) {
    if (number == type) return element;
  }
  device.lack(fmt::format("cuBLAS's products of the data type number {}", type));
}

// Each of these types is followed by its pedantic twin.
Type sum_type(int compute) {
  const int plain = compute - compute % 2;
  return plain == compute::f16                                       ? Type::f16
         : plain == compute::f64 || compute == compute::emulated_f64 ? Type::f64
         : plain == compute::s32                                     ? Type::s32
                                                                     : Type::f32;
}

void queue(Device& device, const Gemm& gemm, cudaStream_t stream) {
  require(gemm.batch >= 0);
  if (gemm.d.rows == 0 || gemm.d.columns == 0) return;
  queue_or_capture(device, stream, [gemm](Device& own, cudaStream_t on) { run(own, gemm, on); });
}

}  // namespace warpcheck::executor::blas
