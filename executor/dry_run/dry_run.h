// After a launch that skipped blocks, runs the kernel's skeleton. That is so cheap that every chosen block
// gets to the ends of its loops, and often the whole grid runs.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>

#include "executor/dry_run/trace.h"
#include "executor/machine/launch.h"

namespace warpcheck::executor {

class DryRun {
 public:
  // Reports to `launch`, and may fail it. Returns all that it could write, if its whole grid ran dry and no
  // write escaped the probes.
  std::optional<dry_run::Writes> run(Launch& launch);

 private:
  struct Skeletons {
    std::weak_ptr<const Program> kernel;
    std::array<std::shared_ptr<const Program>, 2> programs;  // Without exact addresses, and with them.
  };

  std::shared_ptr<const Program> skeleton_for(const Launch& launch, bool exact);

  std::map<const Program*, Skeletons> skeletons_;
};

}  // namespace warpcheck::executor
