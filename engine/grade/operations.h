// Tells which operations of a problem's Model a solution's own kernels replace.
#pragma once

#include "engine/session.h"

namespace warpcheck::engine {

// Sets Result::operations and adds a note, if some call of the solution comes to its end with a kernel.
void report_operations(Session& session);

}  // namespace warpcheck::engine
