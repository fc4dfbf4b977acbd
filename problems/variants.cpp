#include "problems/variants.h"

#include "problems/estimator.h"
#include "properties/settings.h"

namespace warpcheck::problems {
namespace {

using reference::ArraySpec;
using reference::Contract;
using reference::Sizes;

// For a function whose first argument is the sizes.
template <class Result, class... Rest>
void bind_values(std::function<Result(const Sizes&, Rest...)>& function, const Sizes& values) {
  if (!function) return;
  function = [function, values](Sizes sizes, Rest... rest) {
    sizes.insert(sizes.end(), values.begin(), values.end());
    return function(sizes, rest...);
  };
}

void give_arrays(Contract& op, const Sizes& values) {
  for (auto* arrays : {&op.inputs, &op.outputs}) {
    for (ArraySpec& spec : *arrays) {
      bind_values(spec.shape, values);
      bind_values(spec.structure, values);
      bind_values(spec.view, values);
    }
  }
  bind_values(op.reject, values);
  op.reference = dynamic_cast<const Estimated&>(*op.reference).with_settings(values);
}

void tell(Contract& op, const Sizes& values, const Variants::Keywords& keywords) {
  reference::PythonSignature& signature = op.python.value();
  signature.constructor.push_back(keywords.constructor);
  signature.forward.push_back(keywords.forward);
  for (auto* parameters : {&signature.constructor, &signature.forward}) {
    for (reference::Parameter& parameter : *parameters) bind_values(parameter.text, values);
  }
  for (std::size_t k = 0; k < values.size(); ++k) op.settings[k].value = values[k];
}

}  // namespace

Variants::Variants(Contract& op, Keywords keywords)
    : op_(op), keywords_(std::move(keywords)), nominal_(properties::setting_values(op)) {
  op.with_settings = [this](const Values& values, bool only_told) -> const Contract& {
    return get(only_told ? nominal_ : values, values);
  };
}

const Contract& Variants::get(const Values& real, const Values& told) {
  if (real == nominal_ && told == nominal_) return op_;
  const std::scoped_lock lock(mutex_);
  const auto [place, is_new] = made_.try_emplace({real, told}, op_);
  Contract& op = place->second;
  if (!is_new) return op;
  op.backward = nullptr;
  if (real != nominal_) give_arrays(op, real);
  tell(op, told, keywords_);
  op.with_settings = [this, real](const Values& values, bool only_told) -> const Contract& {
    return get(only_told ? real : values, values);
  };
  // The solution may build its parameters in the shapes that it was told of.
  for (ArraySpec& spec : op.inputs) {
    for (std::string& path : spec.counterparts) path += real == told ? "" : ".data";
  }
  return op;
}

}  // namespace warpcheck::problems
