#include "properties/cases/describe.h"

#include <fmt/core.h>

#include <algorithm>

#include "properties/cases/memory_formats.h"
#include "properties/settings.h"

namespace warpcheck::properties {
namespace {

void append(std::string& list, const std::string& item) { list += list.empty() ? item : ", " + item; }

void append_layout(std::string& text, const std::string& name, const Layout& layout) {
  if (layout.offset != 0) append(text, name + " offset by " + counted(layout.offset, "element"));
  if (layout.transposed) append(text, name + " transposed");
  if (!layout.order.empty()) append(text, name + " in " + describe_order(layout.order));
  if (layout.broadcast) append(text, name + " expanded from one element");
  if (layout.step != 1) append(text, fmt::format("{} sliced with step {}", name, layout.step));
  if (layout.padding != 0) append(text, fmt::format("{} cut from rows {} longer", name, layout.padding));
  if (layout.expanded) append(text, fmt::format("{} expanded along dimension {}", name, *layout.expanded));
}

constexpr Index most_shown = 9;

// Of a long input with a structure there is nothing short to say.
runner::Tensor shown_tensor(const Case& c, std::size_t input, bool second_call) {
  runner::Tensor tensor = raw_tensor(c, input, second_call);
  if (runner::element_count(tensor.shape) <= most_shown) return input_tensor(c, input, second_call);
  if (c.op->inputs[input].structure)
    tensor.values = {.rule = runner::Rule::uniform, .pattern = tensor.values.pattern};
  return tensor;
}

std::string describe_contents(const runner::Tensor& tensor) {
  if (runner::element_count(tensor.shape) > most_shown) {
    const runner::Values& values = tensor.values;
    std::string text;
    if (values.rule == runner::Rule::constant) {
      text = fmt::format("{} filled with {}", tensor.name, describe(values.first, tensor.type));
    }
    if (!values.pattern.empty())
      append(text, fmt::format("{} in the pattern '{}'", tensor.name, values.pattern));
    for (const runner::Run& run :
         std::span(values.runs).first(std::min<std::size_t>(values.runs.size(), 3))) {
      const bool repeats = run.period < runner::element_count(tensor.shape);
      append(text,
             fmt::format("{}[{}:{}]={}{}", tensor.name, run.first, run.end, describe(run.value, tensor.type),
                         repeats ? fmt::format(" every {} elements", run.period) : ""));
    }
    for (const auto& [index, value] :
         std::span(values.planted).first(std::min<std::size_t>(values.planted.size(), 3))) {
      append(text, fmt::format("{}[{}]={}", tensor.name, index, describe(value, tensor.type)));
    }
    return text;
  }
  std::string list;
  for (const double value : runner::logical_values(tensor)) append(list, describe(value, tensor.type));
  return fmt::format("{}=[{}]", tensor.name, list);
}

}  // namespace

std::string grouped(std::uint64_t number) {
  return number < 1000 ? std::to_string(number)
                       : fmt::format("{},{:03}", grouped(number / 1000), number % 1000);
}

std::string counted(std::uint64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(number), noun, number == 1 ? "" : "s");
}

std::string some_of(std::span<const std::string> names) {
  constexpr std::size_t most_named = 4;
  std::string list;
  for (const std::string& name : names.first(std::min(names.size(), most_named))) append(list, name);
  return names.size() > most_named ? fmt::format("{} and {} more", list, names.size() - most_named) : list;
}

std::string describe(double value, runner::ElementType type) {
  const bool narrow = !runner::is_integer(type) && type != runner::ElementType::float64;
  return reference::show(value, narrow ? Precision::float32 : Precision::float64);
}

std::string describe_shape(std::span<const Index> shape) {
  std::string list;
  for (const Index extent : shape) append(list, std::to_string(extent));
  return fmt::format("({}{})", list, shape.size() == 1 ? "," : "");
}

std::string describe_element(const Case& c, runner::Interface interface, runner::ElementRef element) {
  const runner::Tensor tensor = output_tensor(c, element.output);
  Index index = element.index;
  if (interface != runner::Interface::pytorch &&
      std::ranges::any_of(c.op->sizes, &reference::SizeSpec::tensors_only)) {
    return fmt::format("{}[{}]", tensor.name, index);
  }
  std::string list;
  for (const Index stride : runner::row_major_strides(tensor.shape)) {
    append(list, std::to_string(index / stride));
    index %= stride;
  }
  return list.empty() ? tensor.name : fmt::format("{}[{}]", tensor.name, list);
}

std::string describe_sizes(const Contract& op, const Sizes& sizes, runner::Interface interface) {
  std::string text;
  if (interface == runner::Interface::pytorch) {
    for (std::size_t k = 0; k < sizes.size(); ++k) {
      append(text, fmt::format("{}={}", op.sizes[k].name, sizes[k]));
    }
    return text;
  }
  for (const reference::Parameter& parameter : op.c_parameters) {
    if (parameter.size) append(text, fmt::format("{}={}", parameter.name, parameter.size(sizes)));
  }
  return text;
}

std::string describe_choices(const Contract& op) {
  std::string text;
  for (const reference::Choice& choice : op.choices)
    append(text, choice.name + "=" + choice.options[choice.chosen]);
  return text;
}

std::string describe(const Case& c, runner::Interface interface) {
  const Contract& op = *c.op;
  std::string text = describe_sizes(op, c.sizes, interface);
  if (const std::string settings = describe_settings(op); !settings.empty()) append(text, settings);
  if (!op.choices.empty()) append(text, describe_choices(op));
  if (c.precision == Precision::float64 && op.choices.empty()) append(text, "float64");
  for (std::size_t k = 0; k < c.inputs.size(); ++k) {
    if (const auto other = c.inputs[k].same_as) {
      append(text, fmt::format("{} is {}", op.inputs[k].name, op.inputs[*other].name));
    } else {
      append_layout(text, op.inputs[k].name, c.inputs[k].layout);
    }
    if (c.inputs[k].frozen) append(text, op.inputs[k].name + " needs no gradient");
  }
  for (std::size_t k = 0; k < c.output_offsets.size(); ++k) {
    append_layout(text, op.outputs[k].name, {.offset = c.output_offsets[k]});
  }
  for (std::size_t k = 0; k < c.inputs.size(); ++k) {
    if (op.inputs[k].counterparts.empty() || !is_passed(c, k)) continue;
    append(text, "with fresh parameters");
    break;
  }
  if (op.forward != nullptr) append(text, "with a backward pass");
  if (c.side_stream) append(text, "on a non-blocking stream");
  if (c.again) append(text, "called twice");
  if (!c.history.empty()) append(text, "after " + counted(c.history.size(), "earlier case"));
  return text;
}

std::string describe_values(const Case& c) {
  std::string text;
  for (std::size_t k = 0; k < c.inputs.size(); ++k) {
    if (!is_passed(c, k) || c.op->inputs[k].unwritten) continue;
    const std::string first = describe_contents(shown_tensor(c, k, false));
    const std::string second = c.again ? describe_contents(shown_tensor(c, k, true)) : first;
    if (first.empty() || second.empty()) continue;
    append(text, first == second ? first : fmt::format("{} then {}", first, second));
  }
  for (std::size_t k = 0; k < c.scalars.size(); ++k) {
    append(text, c.op->scalars[k].name + "=" + describe(c.scalars[k], element_type({}, c.precision)));
  }
  return text;
}

}  // namespace warpcheck::properties
