// What a dot product may come to when it is summed in any order. docs/operators.md derives the bound.
#pragma once

#include <span>

#include "reference/expected.h"
#include "reference/operator.h"

namespace warpcheck::reference {

// `a` and `b` have the same length.
Expected dot_product(std::span<const double> a, std::span<const double> b, Precision precision, Tier tier,
                     Allowances allowances = {});

}  // namespace warpcheck::reference
