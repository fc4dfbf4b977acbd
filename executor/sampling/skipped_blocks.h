// After a launch that skipped blocks, runs it dry, and makes unknown whatever they might have written.
#pragma once

#include <vector>

#include "executor/sampling/dry_run/dry_run.h"
#include "executor/sampling/probe_branches.h"

namespace warpcheck::executor {

class SkippedBlocks final : public Observer {
 public:
  explicit SkippedBlocks(DryRun& dry_run) : dry_run_(dry_run) {}

  void on_call() override;
  void on_block_start(Block& block) override;
  [[nodiscard]] std::uint32_t watches(const Launch& launch) const override {
    return launch.budget.sampled ? traffic::global_writes : 0;
  }
  void on_access(const Access& access) override;
  void on_block_end(Block& block, bool finished) override;
  void on_launch_end(Launch& launch) override;

  // Of a coverage probe.
  void add_branches(BranchList& list) const { probe_branches_.add_branches(list); }
  [[nodiscard]] bool writes_untraced() const { return writes_untraced_; }

 private:
  struct Run {
    std::uint64_t serial;
    ByteRange range;
  };

  DryRun& dry_run_;
  // A plain store by a block that finished is final: without a fence, any other write to it would be a race.
  std::vector<std::vector<Run>> pending_;  // By Block::slot.
  std::vector<Run> final_;
  ProbeBranches probe_branches_;
  bool writes_untraced_ = false;
};

}  // namespace warpcheck::executor
