// The recipes for a kernel that only sizes near the nominal one launch. All their cases are sampled.
#pragma once

#include "properties/plan/recipe.h"

namespace warpcheck::properties {

void add_ragged_near_nominal(const Situation& now, Cases& cases);
// An even size may take the code for unaligned rows only from an unaligned pointer.
void add_unaligned_near_nominal(const Situation& now, Cases& cases);
void add_values_near_nominal(const Situation& now, Cases& cases);

}  // namespace warpcheck::properties
