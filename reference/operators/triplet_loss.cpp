// TripletMarginLoss: the mean over rows of max(margin + d(a, p) - d(a, n), 0), where d(x, y) = |x - y + eps|.
// docs/operators.md derives the bound.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "reference/law_tools.h"
#include "reference/operator.h"
#include "reference/parameters.h"
#include "reference/tiers.h"

namespace warpcheck::reference {
namespace {

constexpr double kEps = 1e-6;
constexpr Index kSlice = 4096;  // Of a row, which may be longer than memory.

// In units of u. They leave room for powf, for the approximate root and quotient, and for 1 / batch.
constexpr int kSquareRoundings = 4;
constexpr int kRootRoundings = 4;
constexpr int kQuotientRoundings = 6;

// An error bound for any order of summation, and the same for pairwise sums.
template <typename Real>
struct Errors {
  Magnitude<Real> any_order = 0;
  Magnitude<Real> tree = 0;
};

template <typename Real>
struct Distance {
  Real value = 0;
  Errors<Real> errors;
  double nonfinite = 0;  // Inf or NaN if an input makes it so. Then nothing else counts.
  bool may_overflow = false;

  [[nodiscard]] bool finite() const { return nonfinite == 0; }
  // Whether `Real` itself held the sum of squares.
  [[nodiscard]] bool in_range() const { return std::isfinite(errors.any_order); }
  [[nodiscard]] bool may_be_infinite() const { return !finite() || may_overflow; }
};

// The sums behind one distance.
template <typename Real>
struct Squares {
  [[gnu::always_inline]] void add(double x, double y, double u) {
    const double larger = std::max(std::abs(x), std::abs(y));
    if (!std::isfinite(x) || !std::isfinite(y)) {
      nonfinite += std::abs(x - y);
      return;
    }
    const Real difference = Real(x) - y + kEps;
    sum = sum + difference * difference;
    // What the difference may lose that is not relative to itself: eps is rounded, and may go onto x or y
    // first.
    const double lost = 3 * u * kEps + std::min(u * larger, kEps * (1 + 0x1p-12));
    lost_squares += lost * lost;
  }

  Real sum = 0;
  double lost_squares = 0;
  double nonfinite = 0;
};

// Takes the sums of `dim` squares to their distances.
template <typename Real>
class Roots {
 public:
  Roots(Precision precision, Index dim)
      : max_(format_of(precision).max),
        u_(roundoff_for<Real>(precision)),
        relative_{relative_error(dim - 1), relative_error(tree_depth(dim))} {}

  Distance<Real> operator()(const Squares<Real>& squares) const {
    using std::sqrt;
    const Real value = sqrt(squares.sum);
    const auto size = static_cast<Size>(value);
    const Size of_differences = 2 * u_ * size + std::sqrt(squares.lost_squares);
    const auto error = [&](Size relative) { return of_differences + (size + of_differences) * relative; };
    const Errors<Real> errors{error(relative_.any_order), error(relative_.tree)};
    const Size most = size + errors.any_order;
    return {value, errors, squares.nonfinite, most * most > max_};
  }

 private:
  using Size = Magnitude<Real>;

  [[nodiscard]] double relative_error(Index additions) const {
    const double of_sum = static_cast<double>(additions + kSquareRoundings) * u_;
    const double of_root = of_sum / (1 + std::sqrt(std::max(1 - of_sum, 0.0)));
    return of_root + (1 + of_root) * kRootRoundings * u_;
  }

  double max_;
  double u_;
  Errors<Real> relative_;
};

// The sum of the rows' losses, with every outcome that the rows' distances leave open.
template <typename Real>
class Losses {
 public:
  Losses(Precision precision, double margin)
      : precision_(precision), u_(roundoff_for<Real>(precision)), margin_(margin) {}

  void add(const Distance<Real>& p, const Distance<Real>& n) {
    ++rows_;
    in_range_ &= p.in_range() && n.in_range();
    always_nan_ |= std::isnan(p.nonfinite - n.nonfinite);
    always_infinite_ |= !p.finite();
    may_be_nan_ |= p.may_be_infinite() && n.may_be_infinite();
    may_be_infinite_ |= p.may_be_infinite() && n.finite();
    widened_ |= (p.finite() && p.may_overflow) || (n.finite() && n.may_overflow);
    if (p.finite() && n.finite()) add_hinge(p, n);
  }

  // Whether `Real` itself held every sum.
  [[nodiscard]] bool in_range() const {
    return in_range_ && std::isfinite(static_cast<Size>(sum_) + errors_.any_order);
  }

  [[nodiscard]] Expected mean() const {
    if (always_nan_ || rows_ == 0) return Expected::exactly(kNan);
    Expected mean = always_infinite_ ? Expected::exactly(kInfinity) : finite_mean();
    if (may_be_nan_) mean.or_else(kNan);
    if (may_be_infinite_) mean.or_else(kInfinity);
    return widened_ ? mean.widened_for_overflow() : mean;
  }

 private:
  using Size = Magnitude<Real>;

  void add_hinge(const Distance<Real>& p, const Distance<Real>& n) {
    const Real hinge = margin_ + p.value - n.value;
    const auto size = static_cast<Size>(hinge);
    const Size operands = margin_ + std::max(static_cast<Size>(p.value), static_cast<Size>(n.value));
    const auto error = [&](Size of_distances) {
      const Size of_hinge = of_distances + u_ * (operands + std::abs(size) + 2 * of_distances);
      // Below zero, only the part of the error that reaches above zero remains.
      return std::max<Size>(of_hinge + std::min<Size>(size, 0), 0);
    };
    errors_.any_order += error(p.errors.any_order + n.errors.any_order);
    errors_.tree += error(p.errors.tree + n.errors.tree);
    if (size <= 0) return;
    sum_ = sum_ + hinge;
    if (n.may_overflow) may_vanish_ += size;
  }

  [[nodiscard]] Expected finite_mean() const {
    const Format format = format_of(precision_);
    const auto sum = static_cast<Wide>(sum_);
    const auto rows = static_cast<double>(rows_);
    // Every quotient and every sum may flush to zero, as atomicAdd does in global memory.
    const Wide underflow = sum + errors_.any_order == 0 ? 0 : Wide{format.min_normal} * 4 * rows;
    const auto error = [&](Wide of_rows, Index additions) {
      return (of_rows + (sum + of_rows) * u_ * (additions + kQuotientRoundings)) / rows + underflow;
    };
    const Wide any_order = error(errors_.any_order, rows_ - 1);
    Expected mean = near(sum_ / rows, any_order, error(errors_.tree, tree_depth(rows_)), precision_);
    mean.never_negative().with_trivial_answer(margin_).or_lower_by(static_cast<double>(may_vanish_ / rows));
    if (sum + any_order * rows > format.max) mean.or_else(kInfinity).widened_for_overflow();
    return mean;
  }

  Precision precision_;
  double u_;
  double margin_;
  Index rows_ = 0;
  Real sum_ = 0;
  Errors<Real> errors_;
  Size may_vanish_ = 0;  // The losses of rows that come to zero if their d(a, n) overflows.
  bool always_nan_ = false;
  bool always_infinite_ = false;
  bool may_be_nan_ = false;
  bool may_be_infinite_ = false;
  bool widened_ = false;
  bool in_range_ = true;
};

template <typename Real>
std::optional<Expected> loss_in(const Inputs& in) {
  const Index batch = in.sizes[0];
  const Index dim = in.sizes[1];
  Losses<Real> losses(in.precision, in.scalars[0]);
  const Roots<Real> root(in.precision, dim);
  const double u = roundoff_for<Real>(in.precision);
  std::array<std::vector<double>, 3> spare;
  for (Index row = 0; row < batch; ++row) {
    Squares<Real> to_positive;
    Squares<Real> to_negative;
    for (Index first = 0; first < dim; first += kSlice) {
      const Index count = std::min(kSlice, dim - first);
      const auto slice = [&](std::size_t k) {
        return in.arrays[k].slice(row * dim + first, count, spare.at(k));
      };
      const std::array<std::span<const double>, 3> x{slice(0), slice(1), slice(2)};
      for (Index k = 0; k < count; ++k) {
        to_positive.add(x[0][k], x[1][k], u);
        to_negative.add(x[0][k], x[2][k], u);
      }
    }
    losses.add(root(to_positive), root(to_negative));
  }
  return losses.in_range() ? std::optional(losses.mean()) : std::nullopt;
}

Expected loss(const Inputs& in, Tier tier = Tier::fast) {
  for (const Array& array : in.arrays) {
    if (array.size() > 0 && std::isnan(array[array.size() - 1])) return Expected::exactly(kNan);
  }
  return evaluate(tier, in.precision, [&]<typename Real>(const Real&) { return loss_in<Real>(in); });
}

Oracle oracle(const Inputs& in, Tier tier) {
  return [&in, tier, known = std::optional<Expected>()](std::size_t, Index) mutable {
    if (!known) known = loss(in, tier);
    return *known;
  };
}

LawResult never_negative(const Trial& trial) {
  const double actual = trial.outputs[0][0];
  Tally tally;
  tally.require(!(actual < 0), [&] { return "the loss is " + show(actual, trial.inputs.precision); });
  return tally.result();
}

LawResult monotone_in_margin(const Trial& trial) {
  const Inputs& in = trial.inputs;
  const double margin = round_to(in.precision, in.scalars[0] * (1 + Choices(trial.salt).power_of_two()));
  const std::optional<Side> before = side(trial.outputs[0][0], loss(in));
  if (!before || std::isinf(margin)) return not_applicable();
  const Inputs wider = with_scalar(in, 0, margin);
  const std::optional<Outputs> out = trial.run(wider);
  const std::optional<Side> after = out ? side((*out)[0][0], loss(wider)) : std::nullopt;
  if (!out || !after) return not_applicable();

  Tally tally;
  tally.require(after->value + after->error >= before->value - before->error, [&] {
    return fmt::format("the loss is {} at margin={}, but {} at margin={}",
                       show(trial.outputs[0][0], in.precision), show(in.scalars[0], in.precision),
                       show((*out)[0][0], in.precision), show(margin, in.precision));
  });
  return tally.result();
}

LawResult margin_when_tied(const Trial& trial) {
  const Inputs in = with_array(trial.inputs, 2, trial.inputs.arrays[1]);
  const std::optional<Outputs> out = trial.run(in);
  if (!out) return not_applicable();
  Tally tally;
  tally.require_equal(side((*out)[0][0], loss(in)), Side{in.scalars[0]}, [&] {
    return fmt::format("with negative equal to positive the loss is {}, not the margin {}",
                       show((*out)[0][0], in.precision), show(in.scalars[0], in.precision));
  });
  return tally.result();
}

LawResult permutation_of(const Trial& trial, std::size_t axis) {
  const Index length = trial.inputs.sizes[axis];
  const Index dim = trial.inputs.sizes[1];
  if (length < 2) return not_applicable();
  // The exact value and the bound are those of the permuted call too.
  const Expected expected = loss(trial.inputs);
  if (!expected.bounded()) return not_applicable();

  const std::vector<Index> order = Choices(trial.salt).permutation(length);
  const auto source = [&](Index k) {
    return axis == 0 ? order[k / dim] * dim + k % dim : k / dim * dim + order[k % dim];
  };
  Inputs in = trial.inputs;
  for (Array& array : in.arrays) array = tabulate(array.size(), [&](Index k) { return array[source(k)]; });
  const std::optional<Outputs> out = trial.run(in);
  if (!out) return not_applicable();

  Tally tally;
  tally.require_equal(side(trial.outputs[0][0], expected), side((*out)[0][0], expected), [&] {
    return fmt::format("the loss is {}, but {} once the {} are permuted",
                       show(trial.outputs[0][0], in.precision), show((*out)[0][0], in.precision),
                       axis == 0 ? "rows" : "columns");
  });
  return tally.result();
}

LawResult row_permutation(const Trial& trial) { return permutation_of(trial, 0); }

LawResult column_permutation(const Trial& trial) { return permutation_of(trial, 1); }

Shape matrix(const Sizes& sizes) { return sizes; }

// Rows without columns still have a loss each.
double work(const Sizes& sizes) {
  return static_cast<double>(sizes[0]) * static_cast<double>(std::max<Index>(sizes[1], 1));
}

Operator make() {
  using namespace parameter;
  return {
      .name = "triplet_loss",
      .summary = "torch.nn.TripletMarginLoss(margin)(anchor, positive, negative)",
      .precisions = {Precision::float32, Precision::float64},
      .sizes = {{"batch", 32768}, {"dim", 8192}},
      .scalars = {{.name = "margin", .nominal = 1, .positive = true}},
      .inputs = {{"anchor", matrix}, {"positive", matrix}, {"negative", matrix}},
      .outputs = {{"loss", [](const Sizes&) { return Shape{}; }}},
      .c_parameters = {input("anchor", 0), input("positive", 1), input("negative", 2), output("loss", 0),
                       size("batch", 0), size("dim", 1), scalar("margin", 0), stream()},
      .python = PythonSignature{.constructor = {scalar("margin", 0)},
                                .forward = {input("anchor", 0), input("positive", 1), input("negative", 2)}},
      .work = work,
      .oracle = oracle,
      .laws = {{"never_negative", "The loss is never below zero.", false, never_negative},
               {"monotone_in_margin", "A larger margin never lowers the loss.", true, monotone_in_margin},
               {"margin_when_tied", "With negative equal to positive, the loss is the margin.", true,
                margin_when_tied},
               {"row_permutation", "The order of the rows does not matter.", true, row_permutation},
               {"column_permutation", "The order of the columns does not matter.", true, column_permutation}},
  };
}

const Registration registration{make()};

}  // namespace
}  // namespace warpcheck::reference
