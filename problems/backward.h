// A call and its backward pass together, as one more operator.
#pragma once

#include <memory>

#include "problems/model.h"

namespace warpcheck::problems {

// Null if nothing has a gradient. The result points into both arguments. A problem's needs Variants of its
// own.
std::unique_ptr<reference::Contract> make_backward(Model& model, const reference::Contract& forward);

}  // namespace warpcheck::problems
