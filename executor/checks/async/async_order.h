// Holds asynchronous operations to the waits and fences that the ISA asks for (§8.9.1.1,
// §9.7.9.25.2), and a cluster's blocks to each other's lifetimes. Two plain accesses are left to the race
// check.
//
// This too is happens-before detection with vector clocks, but within one cluster. A clock has times for each
// warp, and a count of completed tickets for each queue. Lanes are in order once they have waited for each
// other in any way. Any flag counts as a release and an acquire by its whole warp: what is missing there is
// the race check's to find.
#pragma once

#include <memory>

#include "executor/checks/async/async_report.h"
#include "executor/checks/async/blocking_waits.h"

namespace warpcheck::executor {

class AsyncOrder final : public Observer {
 public:
  void on_call() override { reports_.clear(); }
  [[nodiscard]] std::uint32_t watches(const Launch& launch) const override;
  void on_launch(Launch& launch) override;
  void on_block_start(Block& block) override;
  void on_access(const Access& access) override;
  void on_async(const AsyncAccess& access) override;
  void on_sync(const Sync& sync) override;
  void on_block_end(Block& block, bool finished) override;
  void on_launch_end(Launch& launch) override;

 private:
  class History;

  bool has_operations_ = false;  // The kernel has bulk copies or wgmma, and not just barriers.
  AsyncReports reports_;
  BlockingWaits blocking_waits_;
  std::vector<std::shared_ptr<History>> clusters_;  // By the Block::slot of each member.
};

}  // namespace warpcheck::executor
