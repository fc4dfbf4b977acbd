// Cases that vary two things at once, for code that no single domain reaches: a kernel that only some sizes
// launch meets awkward values, and huge arrays meet odd shapes and pointers. Each thing must first have
// passed alone, so that a fault is not blamed on the wrong domain. Each kind is a row of the table of
// recipes.
#pragma once

#include "properties/plan/recipe.h"

namespace warpcheck::properties {

// The cases to run once the domain's own have.
Cases pairwise_cases(Domain domain, const Situation& situation);

}  // namespace warpcheck::properties
