// The steps of a check that only kernels which are compiled for each call need, such as Triton's.
#pragma once

#include <vector>

#include "properties/plan/scheduler.h"

namespace warpcheck::properties {

// Throws runner::LoadError if a kernel of the nominal call does not compile, as for any build that fails.
void require_nominal_to_compile(runner::Subject& subject, const Scheduler& scheduler);

// A card may pick any autotune configuration. So each gets a few shapes, and each but the first, which has
// had them, the nominal case and its witnesses. Gives the nominal calls that nothing vouches for.
std::vector<executor::Limitation> try_each_configuration(runner::Subject& subject, const Scheduler& scheduler,
                                                         const std::vector<Domain>& domains,
                                                         const Scheduler::Run& run);

}  // namespace warpcheck::properties
