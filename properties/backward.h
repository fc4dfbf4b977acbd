// Checks the backward pass of a PyTorch file, as a second operator, and joins the two reports.
#pragma once

#include "properties/check.h"

namespace warpcheck::properties {

// Adds to `report`, which is that of the calls alone and not yet concluded. It runs nothing unless the file
// defines a backward pass, or the contract needs one.
void check_backward(runner::Subject& subject, const std::vector<Variant>& variants,
                    const CheckOptions& options, Report& report);

}  // namespace warpcheck::properties
