// Records why and where a child ends: by a signal, exit(), an uncaught exception or a failed assert().
#pragma once

#include <csignal>
#include <vector>

#include "runner/worker/vitals.h"

namespace warpcheck::runner {

// Asks a child that hangs to record where it is, and end.
inline constexpr int stop_signal = SIGXCPU;

// `script_line` may be null; see Session::locate_script_with.
void record_last_words(LastWords& words, int (*script_line)());

// While set, a child that is stopped gives this place and not its own stack: it is waiting for a kernel.
void blame_hang_on(const std::vector<executor::HostFrame>* launch);

}  // namespace warpcheck::runner
