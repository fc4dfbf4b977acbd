// The values that a contract's allowances keep from the kernel.
#pragma once

#include "properties/cases/case.h"

namespace warpcheck::properties {

// Which argument holds an infinity or a NaN under `finite-only`, or a subnormal under `ftz`, if any does.
std::optional<std::string> find_excluded_value(const Case& c);

}  // namespace warpcheck::properties
