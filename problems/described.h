// The contract of a Model, as its description gives it.
#pragma once

#include "problems/model.h"

namespace warpcheck::problems {

// The name of a parameter's array starts with this.
inline constexpr std::string_view parameter_prefix = "self.";

// Fills in all but the name, the notes and the laws. `op` then points into the model, and must stay in place.
void define(reference::Contract& op, Model& model, const Description& description);

// The argument whose Python expression stands at that place of Shapes::constructor or Shapes::forward.
reference::Parameter literal(Model& model, std::string name, std::vector<std::string> Shapes::*list,
                             std::size_t k);

// "Sizes varied: rows, cols. Kept: eps."
std::string what_varies(const Description& description);

}  // namespace warpcheck::problems
