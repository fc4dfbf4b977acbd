#include "properties/cases/excluded_values.h"

#include <algorithm>
#include <cmath>

namespace warpcheck::properties {
namespace {

// A rule that gives such values at all gives some among so many.
constexpr Index most_probed = 1 << 12;

std::vector<double> telling_values(const runner::Tensor& tensor) {
  const Index count = runner::element_count(tensor.shape);
  std::vector<double> values(tensor.values.rule == runner::Rule::listed ? count
                                                                        : std::min(count, most_probed));
  runner::logical_values(tensor, 0, 1, values);
  for (const auto& [index, value] : tensor.values.planted) values.push_back(round_to(tensor.type, value));
  for (const runner::Run& run : tensor.values.runs) values.push_back(round_to(tensor.type, run.value));
  return values;
}

std::optional<std::string> find_in(const std::string& name, const std::vector<double>& values,
                                   const Case& c) {
  const reference::Allowances& allowances = c.op->allowances;
  if (allowances.finite_only && !std::ranges::all_of(values, [](double x) { return std::isfinite(x); }))
    return name + " is not finite, and finite-only is allowed";
  const auto is_subnormal = [](double x) {
    return x != 0 && std::abs(x) < reference::kFormat<float>.min_normal;
  };
  if (allowances.flushes() && c.precision == Precision::float32 && std::ranges::any_of(values, is_subnormal))
    return name + " is subnormal, and may be flushed to zero";
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_excluded_value(const Case& c) {
  if (!c.op->allowances.finite_only && !c.op->allowances.flushes()) return std::nullopt;
  for (std::size_t k = 0; k < c.scalars.size(); ++k) {
    if (auto found = find_in(c.op->scalars[k].name, {round_to(c.precision, c.scalars[k])}, c)) return found;
  }
  for (std::size_t k = 0; k < c.inputs.size(); ++k) {
    for (const bool second_call : {false, true}) {
      if (!is_passed(c, k) || (second_call && !c.again)) break;
      const runner::Tensor tensor = input_tensor(c, k, second_call);
      if (auto found = find_in("a value of " + tensor.name, telling_values(tensor), c)) return found;
    }
  }
  return std::nullopt;
}

}  // namespace warpcheck::properties
