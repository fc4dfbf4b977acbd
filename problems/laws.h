// A spec's laws. Python judges them; this side makes the related calls.
#pragma once

#include "problems/model.h"

namespace warpcheck::problems {

// `op` has its signature. The laws point into both.
std::vector<reference::Law> make_laws(Model& model, const reference::Contract& op,
                                      const std::vector<Description::Law>& described);

}  // namespace warpcheck::problems
