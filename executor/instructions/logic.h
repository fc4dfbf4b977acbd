// Logic and shifts (§9.7.8).
#pragma once

#include "executor/machine/lanewise.h"

namespace warpcheck::executor {

// For predicates or bits.
Op conjunction(ptx::Type type);
Op disjunction(ptx::Type type);
Op shift_right(ptx::Type type);

}  // namespace warpcheck::executor
