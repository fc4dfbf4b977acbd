#include "problems/backward.h"

#include <algorithm>

#include "problems/estimator.h"

namespace warpcheck::problems {
namespace {

using reference::ArraySpec;
using reference::Contract;

constexpr reference::Range usual_upstream{-2, 2};

ArraySpec gradient_of(const ArraySpec& array, std::size_t place) {
  return {.name = array.name + ".grad",
          .shape = array.shape,
          .type = array.type,
          .kind = ArraySpec::Kind::gradient,
          .of = place};
}

}  // namespace

std::unique_ptr<Contract> make_backward(Model& model, const Contract& forward) {
  const Gradients gradients = model.gradients();
  if (gradients.inputs.empty()) return nullptr;
  auto op = std::make_unique<Contract>(forward);
  op->backward = nullptr;
  op->forward = &forward;
  op->notes.clear();
  op->laws.clear();
  op->other_choices = nullptr;
  std::erase_if(op->outputs, [](const ArraySpec& spec) { return spec.kind != ArraySpec::Kind::plain; });

  const std::size_t arguments =
      std::ranges::find(op->inputs, ArraySpec::Role::parameter, &ArraySpec::role) - op->inputs.begin();
  std::vector<ArraySpec> upstream;
  for (const std::size_t k : gradients.results)
    upstream.emplace_back(gradient_of(forward.outputs[k], k)).usual = usual_upstream;
  op->inputs.insert(op->inputs.begin() + static_cast<std::ptrdiff_t>(arguments), upstream.begin(),
                    upstream.end());
  for (std::size_t n = 0; n < gradients.inputs.size(); ++n) {
    const std::size_t k = gradients.inputs[n];
    op->outputs.push_back(gradient_of(forward.inputs[k], k < arguments ? k : k + upstream.size()));
    op->outputs.back().required = gradients.required[n];
  }

  op->reference = dynamic_cast<const Estimated&>(*forward.reference).with_backward(*op);
  return op;
}

}  // namespace warpcheck::problems
