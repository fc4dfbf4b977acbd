// Layer normalisation of each row, as an operator: warpcheck check layer_norm.cu --define layer_norm.cpp
#include <reference/law_tools.h>
#include <reference/operator.h>
#include <reference/parameters.h>

#include <cmath>

namespace {

using namespace warpcheck::reference;

constexpr Format format = kFormat<float>;

struct Row {
  Index number = -1;
  double mean = 0;
  double variance = 0;
  double square = 0;  // The mean of x^2.
};

Row summarise(const Inputs& in, Index number) {
  const Index cols = in.sizes[1];
  const auto mean_of = [&](auto term) {
    double sum = 0;
    for (Index j = 0; j < cols; ++j) sum += term(in.arrays[0][number * cols + j]);
    return sum / static_cast<double>(cols);
  };
  const double mean = mean_of([](double x) { return x; });
  return {number, mean, mean_of([&](double x) { return (x - mean) * (x - mean); }),
          mean_of([](double x) { return x * x; })};
}

Expected element(const Inputs& in, const Row& row, Index index) {
  const Index cols = in.sizes[1];
  const double weight = in.arrays[1][index % cols];
  const double bias = in.arrays[2][index % cols];
  if (std::isnan(row.variance)) return Expected::exactly(kNan);

  // The mean may be off by `shift`, and the variance by the share `doubt`, in any order of summation.
  const double gamma = (static_cast<double>(cols) + 8) * format.roundoff;
  const double shift = gamma * std::sqrt(row.square) + format.min_normal;
  const double spread = row.variance + in.scalars[0];
  const double doubt =
      gamma + (2 * shift * std::sqrt(row.variance) + shift * shift + format.min_normal) / spread;
  const double normal = (in.arrays[0][index] - row.mean) / std::sqrt(spread);
  const double slack = 2 * (std::abs(normal) * doubt + shift / std::sqrt(spread)) + format.min_normal;
  const double size = (std::abs(normal) + slack) * std::abs(weight) + std::abs(bias);
  const bool overflows =
      !(size < format.max / 2 && 4 * row.square * static_cast<double>(cols) + spread < format.max);
  if (overflows || doubt > 0.5) return Expected::anything();
  return Expected::within(
      {.value = normal * weight + bias,
       .error = slack * std::abs(weight) + 4 * format.roundoff * size + format.min_normal});
}

Oracle oracle(const Inputs& in, Tier /*tier*/) {
  return [&in, row = Row{}](std::size_t /*output*/, Index index) mutable {
    if (row.number != index / in.sizes[1]) row = summarise(in, index / in.sizes[1]);
    return element(in, row, index);
  };
}

// A law may make related calls. Each side may be off by its own bound.
LawResult negation(const Trial& trial) {
  const auto negated = [](const Array& array) {
    return tabulate(array.size(), [&](Index i) { return -array[i]; });
  };
  const Inputs& in = trial.inputs;
  const Inputs other = with_array(with_array(in, 0, negated(in.arrays[0])), 1, negated(in.arrays[1]));
  const std::optional<Outputs> out = trial.run(other);
  const Oracle expected = oracle(in, Tier::fast);
  Tally tally;
  for (Index i = 0; out && i < in.arrays[0].size(); ++i) {
    tally.require_equal(side(trial.outputs[0][i], expected(0, i)), side((*out)[0][i], expected(0, i)),
                        [&] { return "element " + std::to_string(i) + " changes"; });
  }
  return tally.result();
}

Shape matrix(const Sizes& sizes) { return sizes; }

Shape one_row(const Sizes& sizes) { return {sizes[1]}; }

Operator make() {
  using namespace parameter;
  return {
      .name = "layer_norm",
      .summary = "(x - mean) / sqrt(variance + eps) * weight + bias, along each row",
      .precisions = {Precision::float32},
      .sizes = {{"rows", 8192}, {"cols", 1024}},
      .scalars = {{.name = "eps", .nominal = 1e-5, .positive = true}},
      .inputs = {{"x", matrix}, {"weight", one_row}, {"bias", one_row}},
      .outputs = {{"y", matrix}},
      .c_parameters = {input("x", 0), input("weight", 1), input("bias", 2), scalar("eps", 0), output("y", 0),
                       size("rows", 0), size("cols", 1), stream()},
      .work =
          [](const Sizes& sizes) {
            return 3.0 * static_cast<double>(sizes[0]) * static_cast<double>(sizes[1]);
          },
      .oracle = oracle,
      .laws = {{"negation", "Negating both x and the weight changes nothing.", true, negation}},
  };
}

const Registration registration{make()};

}  // namespace
