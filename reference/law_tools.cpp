#include "reference/law_tools.h"

#include <fmt/format.h>

#include <numeric>

namespace warpcheck::reference {

Index Choices::below(Index count) {
  std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return static_cast<Index>((bits ^ (bits >> 31)) % static_cast<std::uint64_t>(count));
}

double Choices::power_of_two() {
  const auto exponent = static_cast<int>(below(16)) - 8;
  return std::ldexp(1.0, exponent < 0 ? exponent : exponent + 1);
}

std::vector<Index> Choices::permutation(Index count) {
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  // Sattolo's shuffle, which moves every element.
  for (Index i = count - 1; i > 0; --i) std::swap(order[i], order[below(i)]);
  return order;
}

Array tabulate(Index size, const std::function<double(Index)>& value) {
  std::vector<double> listed(size);
  for (Index i = 0; i < size; ++i) listed[i] = value(i);
  return Array(std::move(listed));
}

Inputs with_array(Inputs inputs, std::size_t index, Array array) {
  inputs.arrays[index] = std::move(array);
  return inputs;
}

Inputs with_scalar(Inputs inputs, std::size_t index, double value) {
  inputs.scalars[index] = value;
  return inputs;
}

bool scales_exactly(double value, double factor, Precision precision) {
  const double scaled = round_to(precision, value * factor);
  return std::isfinite(scaled) && scaled == Wide{value} * factor;
}

std::optional<Side> side(double actual, const Expected& expected, double factor) {
  const std::optional<Bounded> bounded = expected.bounded();
  if (!bounded) return std::nullopt;
  return Side{Wide{actual} * factor, Wide{bounded->error} * std::abs(factor)};
}

std::string Tally::allowing(Wide tolerance) {
  return tolerance == 0 ? "" : fmt::format(" (rounding explains {:.2g})", static_cast<double>(tolerance));
}

}  // namespace warpcheck::reference
