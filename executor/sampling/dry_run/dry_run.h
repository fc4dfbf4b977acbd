// The dry run: checks the addresses of the blocks and the loop turns that a sampled launch does not reach.
//
// The kernel is cut down to a backward slice whose criterion is its addresses of global memory (Weiser,
// "Program Slicing", ICSE 1981). A branch that a loaded value decides becomes a jump to its immediate
// post-dominator, so the slice makes only accesses that the kernel surely makes. A loop whose exits compare
// linear induction variables is accelerated: its steps are measured in the first turns, and it then skips to
// its last. ptx/slice/ does all that.
//
// The slice runs on the usual interpreter, with no memory and no checks, and its hooks report to a Trace.
// That is so cheap that every chosen block gets to the ends of its loops, and often the whole grid runs.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "executor/machine/grid/launch.h"
#include "executor/sampling/dry_run/trace.h"
#include "ptx/slice/address_slice.h"

namespace warpcheck::executor {

bool has_buffer_over(const GlobalMemory& memory, std::uint64_t bytes);

class DryRun {
 public:
  // Reports to `launch`, and may fail it. Returns all that it could write, if its whole grid ran dry and no
  // write escaped the hooks.
  std::optional<dry_run::Writes> run(Launch& launch);

  // Whether the block's loops turn far too often for it to end within its budget. Adds to the launch's cost.
  bool foresees_no_end(Launch& launch, std::uint64_t block);

  // For a coverage probe: runs a sample of the blocks, and widens `hulls` by what they touch. Adds to the
  // launch's cost.
  struct Probe {
    dry_run::Outcomes outcomes;
    bool finished = false;
  };
  Probe probe(Launch& launch, dry_run::Hulls& hulls);

 private:
  struct Slices {
    std::weak_ptr<const Program> kernel;
    std::map<ptx::SliceKind, std::shared_ptr<const Program>> programs;
  };

  std::shared_ptr<const Program> slice_for(const Launch& launch, ptx::SliceKind kind);
  std::optional<dry_run::Writes> trace_all_writes(Launch& launch);
  void follow_long_block(Launch& launch, std::uint64_t id);

  std::map<const Program*, Slices> slices_;
};

}  // namespace warpcheck::executor
