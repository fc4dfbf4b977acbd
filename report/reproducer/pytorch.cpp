// A reproducer in Python: the driver, the user's file as a string, and the calls.
#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/support/files.h"
#include "report/formats.h"

namespace warpcheck::report {
namespace {

using Kind = runner::Argument::Kind;

constexpr int model_seed = 42;  // As the worker has it.

constexpr std::string_view driver =
#include "reproducer/driver.py.inc"
    ;

// Fit to stand between the double quotes of a string or of bytes.
std::string escaped(std::string_view text) {
  std::string literal;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') literal += '\\';
    const bool plain = (letter >= ' ' && letter <= '~') || letter == '\t';
    literal += plain ? std::string(1, letter) : fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
  }
  return literal;
}

std::string source_literal(const Result& result) {
  std::string text = "b\"\"\"\\\n";
  for (const std::string& line : engine::lines_of(
           result.answer ? result.answer->code : engine::read_file(result.file, engine::largest_source))) {
    text += escaped(line) + "\n";
  }
  return text + "\"\"\"";
}

std::string loading(const Result& result, const engine::Script& script) {
  if (script.spec_file.empty())
    return fmt::format("SOURCE = {}\n\nsolution = load(SOURCE)", source_literal(result));
  return fmt::format(R"(specs = load_specs(b"{}", b"{}"))", escaped(script.spec_file),
                     escaped(script.package_folder));
}

// The driver defines nan and inf.
std::string number(double value) {
  if (std::isnan(value)) return "nan";
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".ei") == std::string::npos ? text + ".0" : text;
}

std::string list(const std::vector<reference::Index>& items) {
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::vector<std::string> arguments(const std::vector<runner::Argument>& passed) {
  std::vector<std::string> words;
  std::ranges::transform(passed, std::back_inserter(words), [](const runner::Argument& each) {
    if (each.kind == Kind::input) return fmt::format("input{}", each.integer);
    if (each.kind == Kind::literal) return each.text;
    return each.kind == Kind::integer ? std::to_string(each.integer) : number(each.real);
  });
  return words;
}

std::string set_up(const runner::Call& call) {
  std::string text = "\n";
  for (std::size_t k = 0; k < call.inputs.size(); ++k) {
    const runner::Tensor& input = call.inputs[k];
    const auto strides = input.strides.empty() ? runner::row_major_strides(input.shape) : input.strides;
    text += input.same_as ? fmt::format("input{} = input{}\n", k, *input.same_as)
                          : fmt::format("input{} = view(torch.{}, {}, {}, {}, {})\n", k, name(input.type),
                                        list(input.shape), list(strides), input.offset,
                                        runner::storage_elements(input));
  }
  return text;
}

std::string filling(const runner::Tensor& input) {
  std::vector<std::string> values;
  std::ranges::transform(input.values.listed, std::back_inserter(values), number);
  std::string text = "[" + wrapped(values, 4) + "]";
  values.clear();
  for (const auto& [index, value] : input.values.planted)
    values.push_back(fmt::format("({}, {})", index, number(value)));
  if (!values.empty()) text += ", planted=[" + wrapped(values, 4) + "]";
  return input.upper_triangular ? text + ", upper=True" : text;
}

// The tensors that stand for the source, as a list.
std::string tensors_of(const runner::Source& source, std::string_view input) {
  std::vector<std::string> names;
  if (source.input) names.push_back(fmt::format("{}{}", input, *source.input));
  for (const std::string& path : source.paths)
    names.push_back(fmt::format("part(model, \"{}\")", escaped(path)));
  return "[" + join(names, ", ") + "]";
}

// Readies the inputs and parameters whose gradients are wanted.
std::string leaves(const runner::Call& call) {
  std::string text;
  std::vector<std::string> lists;
  for (const runner::Source& source : call.sources) {
    lists.push_back(tensors_of(source, "leaf"));
    if (!source.input) continue;
    text += fmt::format("leaf{0} = input{0}.detach().requires_grad_()\ngiven{0} = leaf{0}{1}\n",
                        *source.input, call.inputs[*source.input].in_out ? ".clone()" : "");
  }
  return text + fmt::format("leaves = [{}]\nfreeze_all_but(model, leaves)\n", wrapped(lists, 4));
}

// Appends what the call has changed in place, or its gradients.
std::string other_outputs(const runner::Call& call) {
  if (call.sources.empty()) return "";
  const std::string text = fmt::format("outputs = outputs[:{}]\n", call.outputs.size() - call.sources.size());
  std::vector<std::string> items;
  if (call.upstream.empty()) {
    for (const runner::Source& source : call.sources) items.push_back(tensors_of(source, "input"));
    return text + fmt::format("outputs += [each[0] if each else None for each in [{}]]\n", wrapped(items, 4));
  }
  std::vector<std::string> required;
  for (const auto& input : call.upstream) items.push_back(input ? fmt::format("input{}", *input) : "None");
  for (const runner::Source& source : call.sources) required.emplace_back(source.required ? "True" : "False");
  return text +
         fmt::format("outputs += gradients(outputs, [{}], leaves, [{}])\ntorch.set_grad_enabled(False)\n",
                     join(items, ", "), wrapped(required, 4));
}

std::string statements(const engine::Step& step, const engine::Script& script) {
  const runner::Call& call = step.call;
  std::string text = call.options.again ? "" : set_up(call);
  for (std::size_t k = 0; k < call.inputs.size(); ++k) {
    if (!call.inputs[k].same_as) text += fmt::format("fill(input{}, {})\n", k, filling(call.inputs[k]));
  }
  if (!call.options.again) {
    text +=
        fmt::format("torch.manual_seed({})\nmodel = {}({}){}\n", model_seed,
                    script.spec_file.empty() ? "solution.ModelNew" : "specs",
                    join(arguments(call.constructor), ", "), script.spec_file.empty() ? ".to(DEVICE)" : "");
  }
  for (const runner::StateBinding& state : call.state) {
    text += fmt::format("part(model, \"{0}\").copy_(input{1}.reshape(part(model, \"{0}\").shape))\n",
                        escaped(state.path), state.input);
  }
  std::vector<std::string> words = arguments(call.arguments);
  for (const runner::Source& source : call.sources) {
    if (source.input && source.gradient)
      std::ranges::replace(words, fmt::format("input{}", *source.input),
                           fmt::format("given{}", *source.input));
  }
  words.insert(words.begin(), {"model", call.options.side_stream ? "True" : "False"});
  text += call.upstream.empty() ? "" : "torch.set_grad_enabled(True)\n" + leaves(call);
  text += fmt::format("outputs = call({})\n", join(words, ", "));
  text += other_outputs(call);
  for (std::size_t k = 0; k < call.outputs.size(); ++k) {
    std::vector<std::string> rows;
    for (const engine::Allowed& each : step.outputs[k]) {
      rows.push_back(
          fmt::format("({}, {}, {}, {})", each.index, number(each.low), number(each.high), each.specials));
    }
    const runner::Tensor& output = call.outputs[k];
    // The file may have no counterpart to what is not returned, or hold it in another shape.
    if (k + call.sources.size() >= call.outputs.size())
      text += fmt::format("if outputs[{0}] is not None:\n    outputs[{0}] = outputs[{0}].reshape({1})\n    ",
                          k, list(output.shape));
    text += fmt::format("wrong += count_wrong(\"{}\", outputs[{}], torch.{}, {}, [{}])\n",
                        escaped(output.name), k, name(output.type), list(output.shape), wrapped(rows, 4));
    if (step.most_bias.contains(k)) {
      text += fmt::format("wrong += count_biased(\"{}\", outputs[{}], {}, [{}])\n", escaped(output.name), k,
                          number(step.most_bias.at(k)), wrapped(rows, 4));
    }
    if (!step.orders[k].empty()) {
      text += fmt::format("wrong += count_misplaced(\"{}\", outputs[{}], [{}])\n", escaped(output.name), k,
                          fmt::join(step.orders[k], ", "));
    }
  }
  return text;
}

}  // namespace

std::string pytorch_program(const Result& result) {
  const engine::Script& script = result.reproducer.value();
  // First, so that Python takes no word of the remarks for the file's encoding.
  std::string text = "#!/usr/bin/env python3\n# coding: utf-8\n";
  for (const std::string& remark : script.remarks) text += "# " + engine::one_line(remark) + "\n";
  text += fmt::format(R"(#
# It exits with 1 if a result is wrong. A bad access or a race may show only under a checker:
#   python THIS_FILE.py
#   PYTORCH_NO_CUDA_MEMORY_CACHING=1 compute-sanitizer python THIS_FILE.py

{}

{}
torch.set_grad_enabled(False)
wrong = 0
)",
                      driver, loading(result, script));
  for (const engine::Step& step : script.steps) text += statements(step, script);
  return text + "\nprint(wrong, \"wrong\")\nsys.exit(1 if wrong else 0)\n";
}

}  // namespace warpcheck::report
