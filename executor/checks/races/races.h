// Finds data races in shared and global memory (§8.7), whatever order the threads happened to run in.
//
// This is happens-before detection with vector clocks, in the manner of FastTrack (Flanagan and Freund, PLDI
// 2009). Each thread has a VectorClock of the accesses that precede it, which Causality advances at barriers,
// at fences and at releases and acquires. Shadow memory keeps for each cell the epoch, here a Stamp, of its
// last write and of some of its reads. An access races with a conflicting Stamp that its thread's clock does
// not cover.
//
// A GPU has too many threads for a clock each, so lanes that have met the same synchronisations share one.
// Where only whole blocks synchronise, the time of the last barrier stands for the clock, and two reads stand
// for all.
//
// Volatile and relaxed accesses never race with each other in the model's sense, yet they order nothing. So
// those that carry data, as ptx::Purpose tells, are held to the same order as plain ones.
#pragma once

#include <memory>
#include <unordered_map>

#include "executor/checks/races/causality.h"
#include "executor/checks/races/deferred_accesses.h"
#include "executor/checks/races/early_start.h"
#include "executor/checks/races/launch_history.h"
#include "executor/checks/races/race_report.h"
#include "executor/checks/races/skipped_reads.h"
#include "executor/checks/races/waits.h"

namespace warpcheck::executor {

class Races final : public Observer {
 public:
  explicit Races(const Timeline& timeline,
                 std::uint32_t watched = traffic::shared | traffic::scratch_reads | traffic::global_writes)
      : timeline_(timeline), watched_(watched), history_(timeline) {}

  // See CallStatistics::reads_missed.
  [[nodiscard]] bool reads_missed() const { return reads_missed_; }

  void on_call() override;
  void on_idle() override;
  void on_launch(Launch& launch) override;
  void on_block_start(Block& block) override;
  [[nodiscard]] std::uint32_t watches(const Launch&) const override { return watched_; }
  [[nodiscard]] std::unique_ptr<Observer> for_shared_memory() const override {
    return std::make_unique<Races>(timeline_, traffic::shared);
  }
  [[nodiscard]] bool needs_each_read(const Launch&, const Allocation& allocation) const override;
  void on_access(const Access& access) override;
  void on_async(const AsyncAccess& access) override;
  void on_sync(const Sync& sync) override;
  void on_block_end(Block& block, bool finished) override;

 private:
  struct Resident {
    Causality causality;
    Waits waits;
    DeferredShared deferred;
    Shadow shared;
    bool has_polled = false;
    std::uint32_t last_flush =
        0;  // The time of its last release beyond the block, in a kernel with bulk copies.
  };

  struct Global {
    SkippedReads skipped;
    DeferredGlobal deferred;
    Shadow shadow;
  };

  class Inspection;

  void inspect(const Access& access, Resident& resident);
  void inspect_early(const Access& access, Resident& resident, Global& global);

  const Timeline& timeline_;
  const std::uint32_t watched_;
  LaunchHistory history_;
  EarlyStart early_;
  RaceReports reports_{history_};
  ReleaseLogs releases_;
  std::vector<std::unique_ptr<Resident>> residents_;  // By Block::slot.
  std::unordered_map<std::uint64_t, Global> global_;  // By the allocation's serial.
  bool reads_missed_ = false;
};

}  // namespace warpcheck::executor
