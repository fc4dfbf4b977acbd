#include "problems/laws.h"

#include <algorithm>
#include <array>

#include "properties/cases/case.h"

namespace warpcheck::problems {
namespace {

using reference::Inputs;

// Powers of two, which change no rounding.
constexpr std::array factors{2.0, -1.0, 0.5, -4.0, 0.0};

// None if a product does not fit the argument's type.
std::optional<Inputs> scaled(const reference::Contract& op, Inputs inputs, const std::string& name,
                             double factor) {
  const auto scalar = std::ranges::find(op.scalars, name, &reference::ScalarSpec::name);
  if (scalar != op.scalars.end()) {
    if (scalar->positive && factor <= 0) return std::nullopt;
    inputs.scalars[scalar - op.scalars.begin()] *= factor;
    return inputs;
  }
  const auto input = std::ranges::find(op.inputs, name, &reference::ArraySpec::name);
  reference::Array& array = inputs.arrays.at(input - op.inputs.begin());
  std::vector<double> values(array.size());
  array.gather(0, 1, values);
  for (double& value : values) {
    value *= factor;
    if (runner::round_to(properties::element_type(*input, inputs.precision), value) != value)
      return std::nullopt;
  }
  array = reference::Array(std::move(values));
  return inputs;
}

void append(std::vector<double>& values, const reference::Outputs& outputs) {
  for (const std::vector<double>& output : outputs) values.insert(values.end(), output.begin(), output.end());
}

EstimateRequest request_for(const reference::Contract& op, const reference::Trial& trial) {
  const Inputs& inputs = trial.inputs;
  EstimateRequest request{.sizes = inputs.sizes,
                          .scalars = inputs.scalars.size(),
                          .values = inputs.scalars,
                          .ordinary = inputs.ordinary,
                          .allowances = inputs.allowances};
  for (std::size_t k = 0; k < op.inputs.size(); ++k) {
    request.shapes.push_back(op.inputs[k].shape(inputs.sizes));
    request.values.resize(request.values.size() + inputs.arrays[k].size());
    inputs.arrays[k].gather(0, 1, std::span(request.values).last(inputs.arrays[k].size()));
  }
  append(request.values, trial.outputs);
  return request;
}

}  // namespace

std::vector<reference::Law> make_laws(Model& model, const reference::Contract& op,
                                      const std::vector<Description::Law>& described) {
  std::vector<reference::Law> laws;
  for (const Description::Law& law : described) {
    const auto check = [&model, &op, k = laws.size(), name = law.scaled](const reference::Trial& trial) {
      reference::LawResult not_applicable{reference::LawResult::Status::not_applicable};
      // A sampled call has small outputs if it is a reduction.
      if (properties::largest_array(op, trial.inputs.sizes) > 64 * properties::most_elements_for_laws)
        return not_applicable;
      EstimateRequest request = request_for(op, trial);
      if (name.empty()) return model.law(k, request, trial, 1);
      const double factor = factors.at(trial.salt % factors.size());
      const std::optional<Inputs> related = scaled(op, trial.inputs, name, factor);
      const std::optional<reference::Outputs> outputs = related ? trial.run(*related) : std::nullopt;
      if (!outputs) return not_applicable;
      append(request.values, *outputs);
      return model.law(k, request, trial, factor);
    };
    laws.push_back({law.name, law.statement, !law.scaled.empty(), check, true});
  }
  return laws;
}

}  // namespace warpcheck::problems
