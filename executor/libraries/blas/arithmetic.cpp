// Each sum runs along the whole depth in order, on the tensor cores where cuBLAS would use them. A test
// program may demand the very bits that its own kernel gives in that way.
#include <algorithm>
#include <cmath>

#include "executor/instructions/arithmetic/rounding.h"
#include "executor/instructions/collective/tensor_core.h"
#include "executor/libraries/blas/values.h"

namespace warpcheck::executor::blas {
namespace {

using ptx::Type;
using std::int64_t;
using std::uint32_t;

template <class Real>
void multiply_plainly(const Values& a, const Values& b, Values& sums) {
  const std::vector<Real> left(a.numbers.begin(), a.numbers.end());
  std::vector<Real> column(a.rows);
  for (int64_t n = 0; n < b.columns; ++n) {
    std::ranges::fill(column, 0);
    for (int64_t k = 0; k < a.columns; ++k) {
      const auto right = static_cast<Real>(b.numbers[b.at(k, n)]);
      const Real* __restrict factors = &left[a.at(0, k)];
      Real* __restrict own = column.data();
      for (int64_t m = 0; m < a.rows; ++m) own[m] = std::fma(factors[m], right, own[m]);
    }
    std::ranges::copy(column, sums.numbers.begin() + sums.at(0, n));
  }
}

void multiply_on_tensor_cores(const Values& a, const Values& b, Type factors, Type sum, Values& sums) {
  constexpr int64_t band = TileProduct::band;
  constexpr int64_t rows = TileProduct::rows;
  const auto tile = std::make_unique<TileProduct>(
      TileProduct{.a_type = factors, .b_type = factors, .c_type = sum, .d_type = sum});
  const int64_t depth = tile->depth();
  const int64_t steps = (a.columns + depth - 1) / depth;
  // All of A, and a strip of B, as the tiles of each step. Zeros pad them.
  std::vector<uint32_t> left((a.rows + rows - 1) / rows * steps * rows * depth);
  for (int64_t k = 0; k < a.columns; ++k) {
    for (int64_t m = 0; m < a.rows; ++m)
      left[((m / rows * steps + k / depth) * rows + m % rows) * depth + k % depth] =
          narrow(a.numbers[a.at(m, k)], factors);
  }
  for (int64_t first = 0; first < b.columns; first += TileProduct::most_columns) {
    const int64_t columns = std::min<int64_t>(TileProduct::most_columns, b.columns - first);
    tile->bands = static_cast<int>((columns + band - 1) / band);
    const int64_t step_size = tile->bands * depth * band;
    std::vector<uint32_t> right(steps * step_size);
    for (int64_t n = 0; n < columns; ++n) {
      for (int64_t k = 0; k < b.rows; ++k)
        right[k / depth * step_size + (n / band * depth + k % depth) * band + n % band] =
            narrow(b.numbers[b.at(k, first + n)], factors);
    }
    for (int64_t top = 0; top < a.rows; top += rows) {
      tile->d = {};
      for (int64_t step = 0; step < steps; ++step) {
        std::copy_n(&left[(top / rows * steps + step) * rows * depth], rows * depth, tile->a.begin());
        std::copy_n(&right[step * step_size], step_size, tile->b.begin());
        multiply(*tile);
      }
      for (int64_t n = 0; n < columns; ++n) {
        for (int64_t m = 0; m < std::min(rows, a.rows - top); ++m) {
          const uint32_t bits = tile->d[(n / band * rows + m) * band + n % band];
          sums.numbers[sums.at(top + m, first + n)] =
              sum == Type::f16 ? widen(bits, sum) : from_word<float>(bits);
        }
      }
    }
  }
}

}  // namespace

Values product_of(const Values& a, const Values& b, Type factors, int compute) {
  Values sums(a.rows, b.columns);
  const Type sum = sum_type(compute);
  // cuBLAS adds 8-bit floats at full precision unless it is told otherwise, and halves hold them exactly.
  if (is_float(factors) && size_of(factors) == 1) factors = Type::f16;
  if (factors == Type::f32)
    factors = compute == compute::fast_f16    ? Type::f16
              : compute == compute::fast_bf16 ? Type::bf16
              : compute == compute::fast_tf32 ? Type::tf32
                                              : factors;
  if (sum == Type::f64 || sum == Type::s32) {
    Tuned<multiply_plainly<double>>::pick()(a, b, sums);
  } else if (factors == Type::f32 || !is_float(factors)) {
    Tuned<multiply_plainly<float>>::pick()(a, b, sums);
  } else {
    multiply_on_tensor_cores(a, b, factors, sum, sums);
  }
  return sums;
}

}  // namespace warpcheck::executor::blas
