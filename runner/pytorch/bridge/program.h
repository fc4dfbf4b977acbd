// A worker that runs a whole script or a test suite has no harness to answer. It records what is found, as a
// watched program does.
#pragma once

#include "executor/call.h"

namespace warpcheck::runner::pytorch {

// Null in a worker that serves calls.
executor::Listener* program_listener();

}  // namespace warpcheck::runner::pytorch
