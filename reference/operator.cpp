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
      break;
  }
  return real;
}

}  // namespace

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
