// Decides which blocks of a launch run, and how far. The machine only obeys the order and the Budget.
#pragma once

#include <map>

#include "executor/sampling/skipped_blocks.h"

namespace warpcheck::executor {

// The blocks at which index arithmetic goes wrong, the likeliest first, and some random ones.
std::vector<std::uint64_t> chosen_blocks(Dim3 grid, std::uint64_t seed);

struct Sampler {
  // Gives the launch once it has ended.
  std::unique_ptr<Launch> run(Machine& machine, std::shared_ptr<const Program> program, LaunchConfig config);

  std::map<const Program*, std::uint64_t> spent;  // By this call's sampled launches.
  DryRun dry_run;
  SkippedBlocks skipped_blocks{dry_run};  // It must be among the observers of a sampled launch.
};

}  // namespace warpcheck::executor
