// Finds data races in shared and global memory (§8.7), whatever order the threads happened to run in.
#pragma once

#include <memory>
#include <unordered_map>

#include "executor/checks/causality.h"
#include "executor/checks/deferred_accesses.h"
#include "executor/checks/launch_history.h"
#include "executor/checks/race_report.h"

namespace warpcheck::executor {

class Races final : public Observer {
 public:
  explicit Races(const Timeline& timeline) : history_(timeline) {}

  void on_call() override { reports_.clear(); }
  void on_idle() override;
  void on_launch(Launch& launch) override;
  void on_block_start(Block& block) override;
  [[nodiscard]] std::uint32_t watches(const Launch&) const override {
    return traffic::shared | traffic::global;
  }
  void on_access(const Access& access) override;
  void on_sync(const Sync& sync) override;

 private:
  struct Resident {
    Causality causality;
    DeferredAccesses deferred;
    Shadow shared;
    bool has_polled = false;
  };

  class Inspection;

  LaunchHistory history_;
  RaceReports reports_{history_};
  ReleaseLogs releases_;
  std::vector<std::unique_ptr<Resident>> residents_;  // By Block::slot.
  std::unordered_map<std::uint64_t, Shadow> global_;  // By the allocation's serial.
};

}  // namespace warpcheck::executor
