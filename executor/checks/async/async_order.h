// Holds asynchronous operations to the waits and fences that the ISA asks for (§8.9.1.1,
// §9.7.9.25.2), and a cluster's blocks to each other's lifetimes. Two plain accesses are left to the race
// check.
//
// This too is happens-before detection with vector clocks, but within one cluster, and with one clock for
// each warp. A clock has a time for each warp, another for how much of that warp's work a proxy fence has
// followed, and a count of completed tickets for each queue. Lanes of a warp count as ordered, and any flag
// as a release and an acquire: what is missing there is the race check's to find.
#pragma once

#include <memory>

#include "executor/checks/async/async_report.h"

namespace warpcheck::executor {

class AsyncOrder final : public Observer {
 public:
  void on_call() override { reports_.clear(); }
  [[nodiscard]] std::uint32_t watches(const Launch& launch) const override;
  void on_block_start(Block& block) override;
  void on_access(const Access& access) override;
  void on_async(const AsyncAccess& access) override;
  void on_sync(const Sync& sync) override;
  void on_block_end(Block& block, bool finished) override;
  void on_launch_end(Launch&) override { clusters_.clear(); }

 private:
  class History;

  AsyncReports reports_;
  std::vector<std::shared_ptr<History>> clusters_;  // By the Block::slot of each member.
};

}  // namespace warpcheck::executor
