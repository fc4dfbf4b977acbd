#include "reference/operator.h"

#include <algorithm>
#include <utility>

namespace warpcheck::reference {
namespace {

std::vector<Operator>& registry() {
  static std::vector<Operator> all;
  return all;
}

std::string c_type(const Operator& op, const Parameter& parameter, Precision precision) {
  std::string real = precision == Precision::float32 ? "float" : "double";
  const auto pointer = [&](const ArraySpec& array) { return (array.integer ? "int64_t" : real) + "*"; };
  switch (parameter.kind) {
    case Parameter::Kind::input:
      return "const " + pointer(op.inputs[parameter.index]);
    case Parameter::Kind::output:
      return pointer(op.outputs[parameter.index]);
    case Parameter::Kind::size:
      return "int64_t";
    case Parameter::Kind::stream:
      return "cudaStream_t";
    case Parameter::Kind::scalar:
    case Parameter::Kind::literal:
      break;
  }
  return real;
}

bool is_sound(const Operator& op, const Parameter& parameter) {
  switch (parameter.kind) {
    case Parameter::Kind::input:
      return parameter.index < op.inputs.size();
    case Parameter::Kind::output:
      return parameter.index < op.outputs.size();
    case Parameter::Kind::scalar:
      return parameter.index < op.scalars.size();
    case Parameter::Kind::size:
      return static_cast<bool>(parameter.size);
    case Parameter::Kind::literal:
      return static_cast<bool>(parameter.text);
    case Parameter::Kind::stream:
      break;
  }
  return true;
}

}  // namespace

std::optional<std::string> find_flaw(const Operator& op) {
  if (op.name.empty()) return "it has no name";
  if (std::ranges::count(registry(), op.name, &Operator::name) > 1) return "the name is taken";
  if (op.precisions.empty()) return "it has no precisions";
  if (op.outputs.empty()) return "it has no outputs";
  if (!op.work) return "it has no work function";
  if (!op.oracle) return "it has no oracle";
  if (op.c_parameters.empty() && !op.python) return "it has neither c_parameters nor a python signature";
  for (const SizeSpec& size : op.sizes) {
    if (size.nominal < 0 || size.least < 1 || size.multiple < 1)
      return "the size " + size.name + " has a nominal, least or multiple that is too low";
  }
  for (const auto* arrays : {&op.inputs, &op.outputs}) {
    for (const ArraySpec& array : *arrays) {
      if (!array.shape) return "the array " + array.name + " has no shape";
    }
  }
  const PythonSignature python = op.python.value_or(PythonSignature{});
  for (const auto* parameters : {&op.c_parameters, &python.constructor, &python.forward}) {
    for (const Parameter& parameter : *parameters) {
      if (!is_sound(op, parameter)) return "the parameter " + parameter.name + " refers to nothing";
    }
  }
  for (const Law& law : op.laws) {
    if (!law.check) return "the law " + law.name + " has no check";
  }
  return std::nullopt;
}

Registration::Registration(Operator op) {
  const auto place = std::ranges::upper_bound(registry(), op.name, {}, &Operator::name);
  registry().insert(place, std::move(op));
}

std::span<const Operator> operators() { return registry(); }

const Operator* find_operator(std::string_view name) {
  const auto found = std::ranges::find(registry(), name, &Operator::name);
  return found == registry().end() ? nullptr : &*found;
}

std::string symbol(const Operator& op, Precision precision) {
  return precision == Precision::float32 ? op.name : op.name + "_f64";
}

std::string c_declaration(const Operator& op, Precision precision) {
  std::string list;
  for (const Parameter& parameter : op.c_parameters) {
    list += (list.empty() ? "" : ", ") + c_type(op, parameter, precision) + " " + parameter.name;
  }
  return "extern \"C\" cudaError_t " + symbol(op, precision) + "(" + list + ");";
}

}  // namespace warpcheck::reference
