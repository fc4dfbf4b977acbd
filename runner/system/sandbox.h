// Runs the programs that hold a user's code under bubblewrap. docs/grading.md says what they can still reach.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "runner/system/process.h"

namespace warpcheck::runner {

struct Sandbox {
  std::filesystem::path bubblewrap;
  std::filesystem::path prlimit;
  std::filesystem::path nsenter;
  // Every sandbox may read these, besides the system's programs and libraries.
  std::vector<std::filesystem::path> readable;
};

// From now on each untrusted Command of this process runs in a sandbox of its own. Call it while there is one
// thread. Throws LoadError if the machine allows no sandbox.
void confine_untrusted(Sandbox sandbox);
bool is_confining();

// Whether a sandbox with this access shows the file. True of every file unless is_confining().
bool can_read(const Access& access, const std::filesystem::path& file);

// The command that starts an untrusted one in its sandbox, with all the environment that it may have.
Command confined(const Command& command);

}  // namespace warpcheck::runner
