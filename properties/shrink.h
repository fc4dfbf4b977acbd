// Finds a smaller, plainer case with the same fault, in the same domain.
#pragma once

#include <functional>

#include "properties/case.h"

namespace warpcheck::properties {

// `fails` is given valid cases only. Once it is out of budget it need only answer false.
Case shrink(Case c, const std::function<bool(const Case&)>& fails);

}  // namespace warpcheck::properties
