// Inside a watched program: treats its whole life as one call, and records what is found in it.
#pragma once

#include "runner/program/events.h"

namespace warpcheck::runner {

// Call this before any of the program's own code runs.
void start_monitor(const std::filesystem::path& folder, const executor::CallOptions& options);

}  // namespace warpcheck::runner
