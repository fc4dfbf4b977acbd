#include "properties/judge/calls.h"

#include <algorithm>
#include <cmath>

namespace warpcheck::properties {
namespace {

using reference::ArraySpec;
using Kind = runner::Argument::Kind;

runner::Argument make_argument(const reference::Parameter& parameter, const Case& c) {
  const auto index = static_cast<std::int64_t>(parameter.index);
  switch (parameter.kind) {
    case reference::Parameter::Kind::input:
      return {Kind::input, index};
    case reference::Parameter::Kind::output:
      return {Kind::output, index};
    case reference::Parameter::Kind::scalar:
      return {c.precision == Precision::float32 ? Kind::float32 : Kind::float64, 0,
              c.scalars[parameter.index]};
    case reference::Parameter::Kind::size:
      return {Kind::integer, parameter.size(c.sizes)};
    case reference::Parameter::Kind::literal:
      return {.kind = Kind::literal, .text = parameter.text(c.sizes)};
    case reference::Parameter::Kind::stream:
      break;
  }
  return {Kind::stream};
}

std::vector<runner::Argument> make_arguments(const std::vector<reference::Parameter>& parameters,
                                             const Case& c) {
  std::vector<runner::Argument> arguments;
  arguments.reserve(parameters.size());
  for (const reference::Parameter& parameter : parameters) arguments.push_back(make_argument(parameter, c));
  return arguments;
}

runner::Source source_of(const Case& c, const ArraySpec& output) {
  const bool gradient = output.kind == ArraySpec::Kind::gradient;
  if (!output.of) return {.paths = output.counterparts};
  if (gradient && c.inputs[*output.of].frozen) return {};
  const ArraySpec& input = c.op->inputs[*output.of];
  return {.input = input.role == ArraySpec::Role::parameter ? std::nullopt : output.of,
          .paths = input.counterparts,
          .gradient = gradient,
          .required = output.required};
}

// The outputs that are not returned, and the upstream gradients.
void add_sources(runner::Call& call, const Case& c) {
  const Contract& op = *c.op;
  for (const ArraySpec& output : op.outputs) {
    if (output.kind != ArraySpec::Kind::plain) call.sources.push_back(source_of(c, output));
  }
  for (std::size_t k = 0; k < op.inputs.size(); ++k) {
    if (op.inputs[k].kind != ArraySpec::Kind::gradient) continue;
    call.upstream.resize(op.outputs.size() - call.sources.size());
    call.upstream.at(op.inputs[k].of.value()) = k;
  }
}

// Whether a result, or a buffer among the outputs, depends on the calls before.
bool remembers(const Contract& op) {
  return op.stateful || std::ranges::any_of(op.outputs, [](const ArraySpec& output) {
           return output.kind == ArraySpec::Kind::in_out && !output.of && !output.counterparts.empty();
         });
}

// A pairwise case takes awkward values to other domains. Shrinking leaves listed and constant ones.
bool is_ordinary(const Case& c) {
  using runner::Rule;
  for (std::size_t k = 0; k < c.inputs.size(); ++k) {
    const ArraySpec& spec = c.op->inputs[k];
    const runner::Values& values = c.inputs[k].values;
    if (!spec.varied() || !spec.usual || values.rule == Rule::listed || values.rule == Rule::constant)
      continue;
    if (values.rule != Rule::uniform || values.first < spec.usual->low || values.second > spec.usual->high)
      return false;
  }
  return c.domain != Domain::values;
}

}  // namespace

runner::Call make_call(const Case& c, runner::Interface interface, bool second_call) {
  const Contract& op = *c.op;
  runner::Call call{.symbol = reference::symbol(op, c.precision),
                    .configuration = c.configuration,
                    .most_weight = c.most_weight};
  for (std::size_t k = 0; k < op.inputs.size(); ++k) {
    if (!is_passed(c, k)) continue;
    for (const std::string& path : op.inputs[k].counterparts)
      call.state.push_back({path, call.inputs.size()});
    call.inputs.push_back(input_tensor(c, k, second_call));
  }
  for (std::size_t k = 0; k < op.outputs.size(); ++k) call.outputs.push_back(output_tensor(c, k));
  add_sources(call, c);
  if (interface == runner::Interface::pytorch) {
    call.constructor = make_arguments(op.python.value().constructor, c);
    call.arguments = make_arguments(op.python.value().forward, c);
  } else {
    call.arguments = make_arguments(op.c_parameters, c);
  }
  // With no reference to say what a call takes, it may be a product of its matrices.
  const double work = std::pow(op.reference->work(c.sizes), op.reference->gives_values() ? 1 : 1.5);
  call.options = {.seed = c.seed,
                  .extent = c.extent,
                  .work = work,
                  .schedule = c.schedule,
                  .side_stream = c.side_stream,
                  .again = second_call,
                  .trace_all_writes = c.trace_all_writes,
                  .finish_short_launches = c.finish_short_launches};
  return call;
}

reference::Inputs reference_inputs(const Case& c, bool second_call) {
  // A sampled call needs few of its inputs, and a huge one has no room for them.
  const Index most_listed = c.extent == executor::Extent::sampled ? 1 << 16 : 1 << 22;
  reference::Inputs inputs{.precision = c.precision,
                           .sizes = c.sizes,
                           .initial_parameters = c.initial_parameters,
                           .ordinary = is_ordinary(c),
                           .exhaustive = c.domain == Domain::nominal && c.extent == executor::Extent::full,
                           .allowances = c.op->allowances};
  for (const double scalar : c.scalars) inputs.scalars.push_back(round_to(c.precision, scalar));
  for (std::size_t k = 0; k < c.inputs.size(); ++k) {
    runner::Tensor tensor = input_tensor(c, k, second_call);
    const Index count = runner::element_count(tensor.shape);
    if (count <= most_listed && is_passed(c, k)) {
      inputs.arrays.emplace_back(runner::logical_values(tensor));
    } else {
      inputs.arrays.emplace_back(
          count, [tensor = std::move(tensor)](Index first, Index step, std::span<double> out) {
            runner::logical_values(tensor, first, step, out);
          });
    }
  }
  if (second_call && remembers(*c.op)) inputs.earlier = {reference_inputs(c, false).arrays};
  return inputs;
}

Case related_case(const Case& origin, const reference::Inputs& inputs) {
  Case c = plain_case(*origin.op, inputs.precision, inputs.sizes);
  c.domain = origin.domain;
  c.schedule = origin.schedule;
  c.configuration = origin.configuration;
  c.scalars = inputs.scalars;
  for (std::size_t k = 0; k < c.inputs.size(); ++k) {
    runner::Values& values = c.inputs[k].values;
    // A law leaves such an input as it was, and so the values that it is made of.
    if (c.op->inputs[k].structure) {
      values = origin.inputs[k].values;
      continue;
    }
    values.rule = runner::Rule::listed;
    for (Index index = 0; index < inputs.arrays[k].size(); ++index) {
      values.listed.push_back(inputs.arrays[k][index]);
    }
  }
  return c;
}

}  // namespace warpcheck::properties
