// x * s, rounded once.
#include <fmt/format.h>

#include <cmath>

#include "reference/law_tools.h"
#include "reference/operator.h"
#include "reference/parameters.h"
#include "reference/precise.h"

namespace warpcheck::reference {
namespace {

// A product of two floats is exact in a double, so the fast tier rounds once in both precisions.
double product(double x, double s, Precision precision) { return round_to(precision, x * s); }

double precise_product(double x, double s, Precision precision) {
  const bool ordinary = std::isfinite(x) && std::isfinite(s) && x != 0 && s != 0;
  return ordinary ? (Precise(x) * s).rounded(precision) : product(x, s, precision);
}

Oracle oracle(const Inputs& in, Tier tier) {
  return [&x = in.arrays[0], s = in.scalars[0], precision = in.precision, tier](std::size_t, Index index) {
    const double y =
        tier == Tier::fast ? product(x[index], s, precision) : precise_product(x[index], s, precision);
    return Expected::exactly(y, precision);
  };
}

// Whether x[i] * s neither overflows nor underflows. The smallest normal may be a subnormal rounded up.
bool in_range(const Inputs& in, Index i) {
  const double x = in.arrays[0][i];
  const double s = in.scalars[0];
  const double y = product(x, s, in.precision);
  return std::isfinite(y) && (std::abs(y) > format_of(in.precision).min_normal || x == 0 || s == 0);
}

// `sum` is the call whose x, or whose s, is the rounded sum of the trial's and `other`'s.
LawResult additive(const Trial& trial, const Inputs& other, const Inputs& sum) {
  const std::optional<Outputs> other_out = trial.run(other);
  const std::optional<Outputs> sum_out = trial.run(sum);
  if (!other_out || !sum_out) return not_applicable();

  const Precision precision = sum.precision;
  const Wide u = format_of(precision).roundoff * (1 + 0x1p-8);
  Tally tally;
  for (Index i = 0; i < sum.arrays[0].size(); ++i) {
    if (!in_range(trial.inputs, i) || !in_range(other, i) || !in_range(sum, i)) continue;
    const auto size = [i](const Inputs& in) { return std::abs(Wide{in.arrays[0][i]} * in.scalars[0]); };
    const auto term = [&](const Inputs& in, const Outputs& out) {
      return fmt::format("{} * {} gives {}", show(in.arrays[0][i], precision), show(in.scalars[0], precision),
                         show(out[0][i], precision));
    };
    const Side parts{Wide{trial.outputs[0][i]} + (*other_out)[0][i], u * (size(trial.inputs) + size(other))};
    const Side whole{(*sum_out)[0][i], 2 * u * size(sum)};
    tally.require_equal(parts, whole, [&] {
      return fmt::format("at y[{}], {} and {}, but {}", i, term(trial.inputs, trial.outputs),
                         term(other, *other_out), term(sum, *sum_out));
    });
  }
  return tally.result();
}

LawResult linear_in_x(const Trial& trial) {
  const Inputs& in = trial.inputs;
  const Array& x = in.arrays[0];
  const std::vector<Index> order = Choices(trial.salt).permutation(x.size());
  const Array other = tabulate(x.size(), [&](Index i) { return x[order[i]]; });
  const Array sum = tabulate(x.size(), [&](Index i) { return round_to(in.precision, x[i] + other[i]); });
  return additive(trial, with_array(in, 0, other), with_array(in, 0, sum));
}

LawResult linear_in_s(const Trial& trial) {
  const Inputs& in = trial.inputs;
  const double s = in.scalars[0];
  const double ratio = static_cast<double>(Choices(trial.salt).below(4000)) / 1000 - 1.9995;
  const double other = round_to(in.precision, s * ratio);
  return additive(trial, with_scalar(in, 0, other), with_scalar(in, 0, round_to(in.precision, s + other)));
}

LawResult power_of_two_scaling(const Trial& trial) {
  const Inputs& in = trial.inputs;
  const Array& x = in.arrays[0];
  const double s = in.scalars[0];
  const double factor = Choices(trial.salt).power_of_two();
  const auto scale = [&](double value) { return round_to(in.precision, value * factor); };
  Tally tally;
  for (const bool of_x : {true, false}) {
    const Inputs scaled = of_x ? with_array(in, 0, tabulate(x.size(), [&](Index i) { return scale(x[i]); }))
                               : with_scalar(in, 0, scale(s));
    const std::optional<Outputs> out = trial.run(scaled);
    for (Index i = 0; out && i < x.size(); ++i) {
      if (!scales_exactly(of_x ? x[i] : s, factor, in.precision)) continue;
      if (!in_range(in, i) || !in_range(scaled, i)) continue;
      const double before = trial.outputs[0][i];
      const double after = (*out)[0][i];
      tally.require(Wide{before} * factor == after, [&] {
        return fmt::format("y[{}] is {}, but {} once {} is multiplied by {}", i, show(before, in.precision),
                           show(after, in.precision), of_x ? "x" : "s", factor);
      });
    }
  }
  return tally.result();
}

LawResult multiplies_by_unit(const Trial& trial, double unit) {
  const Inputs in = with_scalar(trial.inputs, 0, unit);
  const std::optional<Outputs> out = trial.run(in);
  Tally tally;
  for (Index i = 0; out && i < in.arrays[0].size(); ++i) {
    const double x = in.arrays[0][i];
    const double y = (*out)[0][i];
    if (!in_range(in, i)) continue;
    tally.require(Expected::exactly(unit * x).accepts(y), [&] {
      return fmt::format("with s={0}, y[{1}] is {2}, but x[{1}] is {3}", unit, i, show(y, in.precision),
                         show(x, in.precision));
    });
  }
  return tally.result();
}

LawResult identity(const Trial& trial) { return multiplies_by_unit(trial, 1); }

LawResult negation(const Trial& trial) { return multiplies_by_unit(trial, -1); }

LawResult elementwise(const Trial& trial) {
  const Inputs& in = trial.inputs;
  const Array& x = in.arrays[0];
  if (x.size() < 2) return not_applicable();
  const std::vector<Index> order = Choices(trial.salt).permutation(x.size());
  const auto kept = [&](Index i) { return order[i] % 2 == 0; };
  const auto changed = [&](Index i) { return kept(i) ? x[i] : x[i] > 0 ? -3.0 : 5.0; };
  const std::optional<Outputs> out = trial.run(with_array(in, 0, tabulate(x.size(), changed)));
  Tally tally;
  for (Index i = 0; out && i < x.size(); ++i) {
    if (!kept(i) || !in_range(in, i)) continue;
    const double before = trial.outputs[0][i];
    const double after = (*out)[0][i];
    tally.require(Expected::exactly(before).accepts(after), [&] {
      return fmt::format("y[{}] goes from {} to {} when only other elements of x change", i,
                         show(before, in.precision), show(after, in.precision));
    });
  }
  return tally.result();
}

Shape matrix(const Sizes& sizes) { return sizes; }

Index count(const Sizes& sizes) { return sizes[0] * sizes[1]; }

double work(const Sizes& sizes) { return static_cast<double>(sizes[0]) * static_cast<double>(sizes[1]); }

Operator make() {
  using namespace parameter;
  return {
      .name = "scalar_mul",
      .summary = "x * s, bit for bit",
      .precisions = {Precision::float32, Precision::float64},
      .sizes = {{.name = "rows", .nominal = 65536, .tensors_only = true}, {"cols", 16384}},
      .scalars = {{"s", 3.14}},
      .inputs = {{"x", matrix}},
      .outputs = {{"y", matrix}},
      .c_parameters = {input("x", 0), scalar("s", 0), output("y", 0), size("count", count), stream()},
      .python = PythonSignature{.forward = {input("A", 0), scalar("s", 0)}},
      .work = work,
      .oracle = oracle,
      .laws = {{"linear_in_x", "The result for a sum of inputs is the sum of their results.", true,
                linear_in_x},
               {"linear_in_s", "The result for a sum of scalars is the sum of their results.", true,
                linear_in_s},
               {"power_of_two_scaling", "Scaling x or s by a power of two scales the result exactly.", true,
                power_of_two_scaling},
               {"identity", "With s = 1 the result is x.", true, identity},
               {"negation", "With s = -1 the result is -x.", true, negation},
               {"elementwise", "Each output depends on its own input alone.", true, elementwise}},
  };
}

const Registration registration{make()};

}  // namespace
}  // namespace warpcheck::reference
