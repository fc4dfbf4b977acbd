#include "properties/judge/own_outputs.h"

namespace warpcheck::properties {

OwnOutputs::OwnOutputs(const Case& c, const std::vector<runner::Output>& outputs) : op_(*c.op), case_(c) {
  const std::size_t results = outputs.size() - op_.inputs.size();
  op_.outputs.clear();
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    const std::string result = results == 1 ? "result" : "result" + std::to_string(k);
    op_.outputs.push_back({.name = k < results ? result : op_.inputs[k - results].name,
                           .shape = [shape = outputs[k].shape](const Sizes&) { return shape; },
                           .integer = runner::is_integer(outputs[k].type.value()),
                           .type = outputs[k].type_name,
                           .unwritten = true});
  }
  case_.op = &op_;
  case_.output_offsets.resize(outputs.size());
}

}  // namespace warpcheck::properties
