// Starts the sandbox that a request asks for.
#pragma once

#include "engine/request.h"

namespace warpcheck::engine {

// Call it before any other thread starts. Throws UsageError if the machine allows no sandbox.
void confine_if_asked(const Selection& selection);

}  // namespace warpcheck::engine
