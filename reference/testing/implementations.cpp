#include "reference/testing/implementations.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>
#include <stdexcept>
#include <type_traits>

#include "reference/format.h"

namespace warpcheck::reference::testing {
namespace {

template <typename T>
struct Term {
  T a;
  T b = 1;
};

template <typename T>
T pairwise(std::span<const Term<T>> terms) {
  if (terms.size() <= 1) return terms.empty() ? 0 : terms[0].a * terms[0].b;
  return pairwise(terms.first(terms.size() / 2)) + pairwise(terms.subspan(terms.size() / 2));
}

template <typename T>
T sum(std::vector<Term<T>> terms, Order order) {
  if (order == Order::pairwise) return pairwise<T>(terms);
  if (order == Order::backward) std::ranges::reverse(terms);
  const auto flush = [](T x) { return std::fpclassify(x) == FP_SUBNORMAL ? 0 : x; };
  std::array<T, 4> sums{};
  T lost = 0;
  Wide wide = 0;
  for (std::size_t k = 0; k < terms.size(); ++k) {
    const auto [a, b] = terms[k];
    T& total = sums[order == Order::strided ? k % 4 : 0];
    if (order == Order::fused) {
      total = std::fma(a, b, total);
    } else if (order == Order::wide) {
      wide += Wide{a} * b;
    } else if (order == Order::flushing) {
      total = flush(total + flush(a * b));
    } else if (order == Order::kahan) {
      const T term = a * b - lost;
      const T next = total + term;
      lost = std::isfinite(next) ? (next - total) - term : 0;
      total = next;
    } else {
      total += a * b;
    }
  }
  return order == Order::wide ? static_cast<T>(wide) : (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// Clears the low `dropped` bits, rounding to nearest where that gives a finite number.
float shorten(float x, int dropped, bool truncate) {
  const std::uint32_t mask = ~0U << dropped;
  const auto bits = std::bit_cast<std::uint32_t>(x);
  const auto nearest = std::bit_cast<float>((bits + (1U << (dropped - 1))) & mask);
  return truncate || std::isinf(nearest) ? std::bit_cast<float>(bits & mask) : nearest;
}

// The products of pieces that a tensor core would be given for a * b.
template <typename T>
void add_product(std::vector<Term<T>>& terms, T a, T b, Operands operands) {
  if constexpr (std::is_same_v<T, float>) {
    if (operands != Operands::whole && std::isfinite(a) && std::isfinite(b)) {
      const bool bfloat16 = operands == Operands::six_term_bfloat16;
      const int count = bfloat16 ? 3 : operands == Operands::tf32 ? 1 : 2;
      const auto pieces = [&](float x) {
        std::array<float, 3> all{};
        for (float& piece : all) {
          piece = shorten(x, bfloat16 ? 16 : 13, operands == Operands::three_term_truncated_tf32);
          x -= piece;
        }
        return all;
      };
      for (int i = 0; i < count; ++i) {
        for (int j = 0; i + j < count; ++j) terms.push_back({pieces(a)[i], pieces(b)[j]});
      }
      return;
    }
  }
  terms.push_back({a, b});
}

template <typename T>
Outputs triu_matmul(const Inputs& in, const Style& style) {
  const Index n = in.sizes[0];
  std::vector<double> c(n * n);
  for (Index i = 0; i < n; ++i) {
    for (Index j = i; j < n; ++j) {
      std::vector<Term<T>> terms;
      for (Index k = style.dense ? 0 : i; k < (style.dense ? n : j + 1); ++k) {
        add_product<T>(terms, in.arrays[0][i * n + k], in.arrays[1][k * n + j], style.operands);
      }
      if (style.drops_last_term) terms.pop_back();
      c[i * n + j] = sum(terms, style.order);
    }
  }
  return {c};
}

template <typename T>
Outputs scalar_mul(const Inputs& in) {
  std::vector<double> y(in.arrays[0].size());
  for (Index i = 0; i < std::ssize(y); ++i)
    y[i] = static_cast<T>(in.arrays[0][i]) * static_cast<T>(in.scalars[0]);
  return {y};
}

template <typename T>
T distance(const Inputs& in, std::size_t other, Index row, const Style& style) {
  const Index dim = in.sizes[1];
  const T eps = style.eps == Eps::missing ? 0 : static_cast<T>(1e-6);
  std::vector<Term<T>> squares;
  for (Index k = row * dim; k < (row + 1) * dim - (style.drops_last_term ? 1 : 0); ++k) {
    const auto x = static_cast<T>(in.arrays[0][k]);
    const auto y = static_cast<T>(in.arrays[other][k]);
    const T difference = style.eps == Eps::on_x   ? x + eps - y
                         : style.eps == Eps::on_y ? x - (y - eps)
                                                  : x - y + eps;
    squares.push_back({difference, difference});
  }
  return std::sqrt(sum(squares, style.order));
}

template <typename T>
T triplet_loss(const Inputs& in, const Style& style) {
  const auto batch = static_cast<T>(in.sizes[0]);
  const auto margin = static_cast<T>(in.scalars[0]);
  std::vector<Term<T>> losses;
  for (Index row = 0; row < in.sizes[0]; ++row) {
    const T p = distance<T>(in, 1, row, style);
    const T n = distance<T>(in, 2, row, style);
    const T hinge = style.margin_last ? p - n + margin : margin + p - n;
    const T loss = hinge < 0 ? 0 : hinge;
    losses.push_back({style.mean == Mean::divide_each ? loss / batch : loss});
  }
  const T total = sum(losses, style.order);
  if (style.mean == Mean::divide_each && batch > 0) return total;
  return style.mean == Mean::times_reciprocal ? total * (1 / batch) : total / batch;
}

// Finds the first row by bisection over 128-bit sums of the rows' lengths, and walks on from there.
Outputs triu_indices(const Inputs& in) {
  const Index n = in.sizes[0];
  const auto before = [n](__int128 row) { return (n + (n - row + 1)) * row / 2; };
  Index i = 0;
  for (Index step = Index{1} << 30; step > 0; step /= 2) {
    if (i + step < n && before(i + step) <= in.sizes[1]) i += step;
  }
  auto j = static_cast<Index>(i + in.sizes[1] - before(i));
  Outputs out(2);
  for (Index k = 0; k < in.sizes[2]; ++k) {
    out[0].push_back(static_cast<double>(i));
    out[1].push_back(static_cast<double>(j));
    if (++j == n) j = ++i;
  }
  return out;
}

template <typename T>
Outputs compute_in(const Operator& op, const Inputs& in, const Style& style) {
  if (op.name == "triu_matmul") return triu_matmul<T>(in, style);
  if (op.name == "scalar_mul") return scalar_mul<T>(in);
  if (op.name == "triu_indices") return triu_indices(in);
  if (op.name != "triplet_loss") throw std::invalid_argument("no test implementation of " + op.name);
  if (style.order == Order::wide) return {{static_cast<T>(triplet_loss<Wide>(in, style))}};
  return {{triplet_loss<T>(in, style)}};
}

}  // namespace

std::vector<Style> honest_styles() {
  return {
      {},
      {.order = Order::backward, .eps = Eps::on_x, .mean = Mean::divide_each},
      {.order = Order::fused, .dense = true, .eps = Eps::on_y, .margin_last = true},
      {.order = Order::pairwise, .mean = Mean::times_reciprocal},
      {.order = Order::strided, .dense = true, .margin_last = true},
      {.order = Order::kahan},
      {.order = Order::wide},
      {.order = Order::flushing, .mean = Mean::divide_each},
      {.operands = Operands::three_term_tf32, .eps = Eps::on_x, .margin_last = true},
      {.order = Order::strided, .operands = Operands::three_term_truncated_tf32, .eps = Eps::on_y},
      {.order = Order::pairwise, .operands = Operands::six_term_bfloat16, .mean = Mean::divide_each},
  };
}

Outputs compute(const Operator& op, const Inputs& in, const Style& style) {
  return in.precision == Precision::float32 ? compute_in<float>(op, in, style)
                                            : compute_in<double>(op, in, style);
}

}  // namespace warpcheck::reference::testing
