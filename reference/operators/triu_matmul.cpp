// torch.triu(A @ B) for upper-triangular A and B.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <unordered_map>

#include "reference/dot_product.h"
#include "reference/law_tools.h"
#include "reference/operator.h"
#include "reference/parameters.h"

namespace warpcheck::reference {
namespace {

// The part of a row or column that lies inside the triangle.
struct Line {
  std::vector<double> values;
  // How many values there are before the first Inf or NaN, and up to the last one.
  Index finite_prefix = 0;
  Index nonfinite_end = 0;
};

// Keeps the lines that were read: an input may be computed on demand, and neighbouring outputs share lines.
class Lines {
 public:
  Lines(const Array& matrix, Index most_kept) : matrix_(matrix), most_kept_(most_kept) {}

  // Valid until the next call.
  const Line& get(Index start, Index step, Index length) {
    if (const auto found = lines_.find(start); found != lines_.end()) return found->second;
    if (kept_ + length > most_kept_) {
      lines_.clear();
      kept_ = 0;
    }
    kept_ += length;
    Line& line = lines_[start] = {std::vector<double>(length), length, 0};
    matrix_.gather(start, step, line.values);
    for (Index k = 0; k < length; ++k) {
      if (std::isfinite(line.values[k])) continue;
      line.finite_prefix = std::min(line.finite_prefix, k);
      line.nonfinite_end = k + 1;
    }
    return line;
  }

 private:
  const Array& matrix_;
  Index most_kept_;
  std::unordered_map<Index, Line> lines_;
  Index kept_ = 0;
};

// Outputs come row by row, and each row needs most columns: a whole triangle of the nominal size.
constexpr Index kKeptOfRows = 2 << 20;
constexpr Index kKeptOfColumns = 9 << 20;

class Product {
 public:
  Product(const Inputs& in, Tier tier)
      : n_(in.sizes[0]),
        precision_(in.precision),
        tier_(tier),
        allowances_(in.allowances),
        a_(in.arrays[0], kKeptOfRows),
        b_(in.arrays[1], kKeptOfColumns) {}

  Expected operator()(Index i, Index j) {
    if (j < i) return Expected::zero_of_either_sign();
    const Line& row = a_.get(i * n_ + i, 1, n_ - i);
    const Line& column = b_.get(j, n_, j + 1);
    const Index terms = j - i + 1;
    Expected sum = dot_product(std::span(row.values).first(terms), std::span(column.values).last(terms),
                               precision_, tier_, allowances_);
    // A dense product also multiplies the rest of both lines by the zeros below a diagonal.
    if (row.nonfinite_end > terms || column.finite_prefix < i) sum.or_else(kNan);
    return sum;
  }

 private:
  Index n_;
  Precision precision_;
  Tier tier_;
  Allowances allowances_;
  Lines a_;
  Lines b_;
};

Oracle oracle(const Inputs& in, Tier tier) {
  return [product = Product(in, tier), n = in.sizes[0]](std::size_t, Index index) mutable {
    return product(index / n, index % n);
  };
}

// A result that an implementation gave, beside what it should have been.
class Result {
 public:
  Result(const Inputs& in, const Outputs& out) : in_(in), c_(out[0]), expected_(in, Tier::fast) {}

  std::optional<Side> operator()(Index i, Index j, double factor = 1) {
    return side(at(i, j), expected_(i, j), factor);
  }
  [[nodiscard]] std::string text(Index i, Index j) const { return show(at(i, j), in_.precision); }

 private:
  [[nodiscard]] double at(Index i, Index j) const { return c_[i * in_.sizes[0] + j]; }

  const Inputs& in_;
  const std::vector<double>& c_;
  Product expected_;
};

template <typename Visit>
void for_upper_triangle(Index n, const Visit& visit) {
  for (Index i = 0; i < n; ++i) {
    for (Index j = i; j < n; ++j) visit(i, j);
  }
}

LawResult zeros_below_diagonal(const Trial& trial) {
  const Index n = trial.inputs.sizes[0];
  Tally tally;
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < i; ++j) {
      const double c = trial.outputs[0][i * n + j];
      tally.require(c == 0, [&] {
        return fmt::format("c[{}, {}] is {}, below the diagonal", i, j, show(c, trial.inputs.precision));
      });
    }
  }
  return tally.result();
}

LawResult diagonal_product(const Trial& trial) {
  const Inputs& in = trial.inputs;
  const Index n = in.sizes[0];
  Result c(in, trial.outputs);
  Tally tally;
  for (Index i = 0; i < n; ++i) {
    const double a = in.arrays[0][i * n + i];
    const double b = in.arrays[1][i * n + i];
    tally.require_equal(c(i, i), Side{Wide{a} * b}, [&] {
      return fmt::format("c[{0}, {0}] is {1}, but a[{0}, {0}] is {2} and b[{0}, {0}] is {3}", i, c.text(i, i),
                         show(a, in.precision), show(b, in.precision));
    });
  }
  return tally.result();
}

LawResult identity(const Trial& trial) {
  const Index n = trial.inputs.sizes[0];
  const Array unit = tabulate(n * n, [n](Index index) { return index / n == index % n ? 1.0 : 0.0; });
  Tally tally;
  for (const std::size_t kept : {0, 1}) {
    const Inputs in = with_array(trial.inputs, 1 - kept, unit);
    const std::optional<Outputs> out = trial.run(in);
    if (!out) continue;
    Result c(in, *out);
    for_upper_triangle(n, [&](Index i, Index j) {
      const double given = in.arrays[kept][i * n + j];
      tally.require_equal(c(i, j), Side{given}, [&] {
        return fmt::format("with the identity for {0}, c[{2}, {3}] is {4}, but {1}[{2}, {3}] is {5}",
                           "ba"[kept], "ab"[kept], i, j, c.text(i, j), show(given, in.precision));
      });
    });
  }
  return tally.result();
}

LawResult power_of_two_scaling(const Trial& trial) {
  Choices choices(trial.salt);
  const Index which = choices.below(2);
  const double factor = choices.power_of_two();
  const Array& matrix = trial.inputs.arrays[which];
  for (Index k = 0; k < matrix.size(); ++k) {
    if (!scales_exactly(matrix[k], factor, trial.inputs.precision)) return not_applicable();
  }
  const Inputs in =
      with_array(trial.inputs, which, tabulate(matrix.size(), [&](Index k) { return matrix[k] * factor; }));
  const std::optional<Outputs> out = trial.run(in);
  if (!out) return not_applicable();

  Result before(trial.inputs, trial.outputs);
  Result after(in, *out);
  Tally tally;
  for_upper_triangle(in.sizes[0], [&](Index i, Index j) {
    tally.require_equal(before(i, j, factor), after(i, j), [&] {
      return fmt::format("c[{}, {}] is {}, but {} once {} is multiplied by {}", i, j, before.text(i, j),
                         after.text(i, j), "ab"[which], factor);
    });
  });
  return tally.result();
}

LawResult leading_block(const Trial& trial) {
  const Index n = trial.inputs.sizes[0];
  if (n < 2) return not_applicable();
  const Index m = 1 + Choices(trial.salt).below(n - 1);
  Inputs in{.precision = trial.inputs.precision, .sizes = {m}};
  for (const Array& matrix : trial.inputs.arrays) {
    in.arrays.push_back(tabulate(m * m, [&](Index k) { return matrix[k / m * n + k % m]; }));
  }
  const std::optional<Outputs> out = trial.run(in);
  if (!out) return not_applicable();

  Result whole(trial.inputs, trial.outputs);
  Result block(in, *out);
  Tally tally;
  for_upper_triangle(m, [&](Index i, Index j) {
    tally.require_equal(whole(i, j), block(i, j), [&] {
      return fmt::format("c[{}, {}] is {} at n={}, but {} for the leading blocks of n={}", i, j,
                         whole.text(i, j), n, block.text(i, j), m);
    });
  });
  return tally.result();
}

Shape square(const Sizes& sizes) { return {sizes[0], sizes[0]}; }

// The terms inside the triangle, and a visit to each element.
double work(const Sizes& sizes) {
  const auto n = static_cast<double>(sizes[0]);
  return n * (n + 1) * (n + 2) / 6 + n * n;
}

Operator make() {
  using namespace parameter;
  return {
      .name = "triu_matmul",
      .summary = "torch.triu(A @ B) for upper-triangular A and B",
      .precisions = {Precision::float32, Precision::float64},
      .sizes = {{"n", 4096}},
      .inputs = {{.name = "a", .shape = square, .upper_triangular = true},
                 {.name = "b", .shape = square, .upper_triangular = true}},
      .outputs = {{.name = "c", .shape = square, .upper_triangular = true}},
      .c_parameters = {input("a", 0), input("b", 1), output("c", 0), size("n", 0), stream()},
      .python = PythonSignature{.forward = {input("A", 0), input("B", 1)}},
      .work = work,
      .oracle = oracle,
      .laws = {{"zeros_below_diagonal", "Every element below the diagonal is zero.", false,
                zeros_below_diagonal},
               {"diagonal_product", "The diagonal is the product of the diagonals.", false, diagonal_product},
               {"identity", "A product with the identity is the other factor.", true, identity},
               {"power_of_two_scaling", "Scaling a factor by a power of two scales the product.", true,
                power_of_two_scaling},
               {"leading_block", "A leading block of the product is the product of the leading blocks.", true,
                leading_block}},
  };
}

const Registration registration{make()};

}  // namespace
}  // namespace warpcheck::reference
