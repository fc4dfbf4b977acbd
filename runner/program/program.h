// Runs a whole CUDA program on the executor.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "runner/subject.h"

namespace warpcheck::runner {

struct ProgramRequest {
  // Files to build, a Python script or a recording. If there are none, `command` names a program.
  std::vector<std::filesystem::path> sources;
  std::vector<std::string> command;  // With sources, only the arguments.
  BuildOptions build;
  std::uint64_t schedule = 0;
};

struct ProgramOutcome {
  // Each distinct one once. A crash or a failing exit status is among them unless something else explains it.
  std::vector<executor::Finding> findings;
  std::vector<executor::Limitation> limitations;
  std::uint64_t launches = 0;
  bool interrupted = false;  // The rest is what had been found by then.
};

// The program shares our standard streams. Throws LoadError.
ProgramOutcome run_whole_program(const ProgramRequest& request);

}  // namespace warpcheck::runner
