#include "problems/described.h"

#include <fmt/format.h>

#include <algorithm>

#include "problems/estimator.h"
#include "reference/parameters.h"

namespace warpcheck::problems {
namespace {

using reference::ArraySpec;
using reference::Contract;
using reference::Parameter;
using reference::Precision;

// Past this, making one structured input must not make the others.
constexpr double most_elements_at_once = 0x1p22;

ArraySpec array_spec(Model& model, std::string name, const std::string& type,
                     std::vector<Shape> Shapes::*list, std::size_t k) {
  const auto shape = [&model, list, k](const Sizes& sizes) {
    const std::shared_ptr<const Shapes> shapes = model.shapes(sizes);
    return k < ((*shapes).*list).size() ? ((*shapes).*list)[k] : Shape{0};
  };
  return {.name = std::move(name),
          .shape = shape,
          .integer = runner::is_integer(runner::type_named(type).value()),
          .type = type};
}

void add_input(Contract& op, Model& model, const Description::Argument& argument) {
  const std::size_t k = op.inputs.size();
  ArraySpec& spec =
      op.inputs.emplace_back(array_spec(model, argument.name, argument.type, &Shapes::inputs, k));
  spec.role = argument.varied ? ArraySpec::Role::argument : ArraySpec::Role::fixed;
  spec.usual = argument.usual;
  spec.unwritten = argument.unwritten;
  if (argument.scratch) spec.kind = ArraySpec::Kind::in_out;
  if (argument.has_view)
    spec.view = [&model, k](const Sizes& sizes) { return model.shapes(sizes)->views.at(k); };
  if (!argument.structured) return;
  spec.sources = argument.sources;
  spec.patterns = argument.patterns;
  spec.exact = argument.exact;
  spec.structure = [&model, k, reference = op.reference](const Sizes& sizes,
                                                         const reference::RawValues& raw) {
    return model.structured(sizes, k, raw, reference->volume(sizes).inputs > most_elements_at_once);
  };
}

void add_arguments(Contract& op, Model& model, const Description& description) {
  reference::PythonSignature& signature = op.python.emplace();
  for (std::size_t k = 0; k < description.constructor_arguments; ++k) {
    signature.constructor.push_back(literal(model, "", &Shapes::constructor, k));
  }
  for (const Description::Argument& argument : description.arguments) {
    if (argument.kind == "literal") {
      signature.forward.push_back(literal(model, argument.name, &Shapes::forward, signature.forward.size()));
    } else if (argument.kind == "scalar") {
      signature.forward.push_back(reference::parameter::scalar(argument.name, op.scalars.size()));
      op.scalars.push_back({argument.name, argument.nominal});
    } else {
      signature.forward.push_back(reference::parameter::input(argument.name, op.inputs.size()));
      add_input(op, model, argument);
      op.inputs.back().layouts = description.declared.layouts;
    }
  }
  for (const Description::Argument& parameter : description.parameters) {
    ArraySpec spec = array_spec(model, std::string(parameter_prefix) + parameter.name, parameter.type,
                                &Shapes::inputs, op.inputs.size());
    spec.role = ArraySpec::Role::parameter;
    spec.usual = parameter.usual;
    op.inputs.push_back(std::move(spec));
  }
}

// The results, and then what the call changes in place.
void add_outputs(Contract& op, Model& model, const Description& description) {
  const auto add = [&](std::string name, const std::string& type) -> ArraySpec& {
    return op.outputs.emplace_back(
        array_spec(model, std::move(name), type, &Shapes::outputs, op.outputs.size()));
  };
  const std::vector<std::string>& types = description.output_types;
  for (std::size_t k = 0; k < types.size(); ++k)
    add(types.size() == 1 ? "result" : fmt::format("result{}", k), types[k]).order = description.orders[k];
  for (const std::size_t k : description.changed_arguments) {
    ArraySpec& output = add(op.inputs[k].name, op.inputs[k].type);
    output.kind = op.inputs[k].kind = ArraySpec::Kind::in_out;
    output.of = k;
  }
  for (const Description::Argument& state : description.changed_state)
    add(std::string(parameter_prefix) + state.name, state.type).kind = ArraySpec::Kind::in_out;
  for (std::size_t k = 0; k < op.outputs.size(); ++k)
    op.outputs[k].unwritten = description.partly_written.at(k);
}

}  // namespace

Parameter literal(Model& model, std::string name, std::vector<std::string> Shapes::*list, std::size_t k) {
  return {.kind = Parameter::Kind::literal,
          .name = std::move(name),
          .text = [&model, list, k](const Sizes& sizes) { return ((*model.shapes(sizes)).*list).at(k); }};
}

std::string what_varies(const Description& description) {
  std::vector<std::string> sizes;
  for (const reference::SizeSpec& size : description.sizes) sizes.push_back(size.name);
  return fmt::format(
      "Sizes varied: {}.{}", sizes.empty() ? "none" : fmt::format("{}", fmt::join(sizes, ", ")),
      description.kept.empty() ? "" : fmt::format(" Kept: {}.", fmt::join(description.kept, ", ")));
}

void define(Contract& op, Model& model, const Description& description) {
  op.sizes = description.sizes;
  op.reference = std::make_shared<Estimated>(model, op, description);
  add_arguments(op, model, description);
  add_outputs(op, model, description);
  const bool wide =
      std::ranges::count(op.outputs.empty() ? op.inputs : op.outputs, "float64", &ArraySpec::type) != 0;
  op.precisions = {wide ? Precision::float64 : Precision::float32};
  op.reject = [&model](const Sizes& sizes) -> std::optional<std::string> {
    const std::optional<std::string> why = model.shapes(sizes)->rejected;
    return why ? std::optional("the reference rejects these sizes: " + *why) : std::nullopt;
  };
  op.settings = description.settings;
  op.tolerance = "estimated";
  op.stateful = description.stateful;
}

}  // namespace warpcheck::problems
