// Holds the waits, arrivals and counts of bytes of one barrier object to the phases that they are meant for.
#pragma once

#include <array>
#include <map>
#include <set>

#include "executor/checks/async/async_report.h"
#include "executor/checks/async/clock.h"

namespace warpcheck::executor {

class Phases {
 public:
  // `agent` is the object's, whose time is its count of complete phases.
  explicit Phases(std::uint32_t agent) : agent(agent) {}

  // At mbarrier.init and mbarrier.inval.
  void restart();
  void arrive(const SharedUse& arrival, const WarpClocks& warp);
  void add_copy() { recent_[0].has_copy = true; }
  // For an expect_tx that is no arrival, where no other bytes are awaited.
  void expect_bytes(const SharedUse& expectation) { loose_expectations_.push_back(expectation); }
  // The warp has seen the last phase complete. It `blocks` if it would have tried until then.
  void wait(const SharedUse& wait, const WarpClocks& warp, bool blocks);
  // `gathered` is what the phase passes on.
  void complete(const Clock& gathered);

  // Whether no phase has been completed since the start.
  [[nodiscard]] bool is_fresh() const { return completed_ == first_; }
  // `raced` has the agents of the barrier objects and of the warps whose copies have had a race.
  void report(AsyncReports& reports, const std::set<std::uint32_t>& raced) const;

  const std::uint32_t agent;

 private:
  struct Phase {
    std::vector<SharedUse> arrivals;
    bool has_copy = false;
  };

  struct Waiter {
    SharedUse wait;
    std::uint64_t deeds;  // Of its warp, until then.
  };

  // An operation that may meet the wrong phase, and an arrival that decides it.
  struct Confusion {
    SharedUse use;
    SharedUse arrival;
    Severity severity = Severity::fault;
  };

  void check_not_skipped(const SharedUse& wait, const WarpClocks& warp);
  void check_not_missed(const WarpClocks& warp, const Waiter& waiter, const Clock& gathered);

  std::uint32_t completed_ = 0;
  std::uint32_t first_ = 0;
  std::array<Phase, 3> recent_;                  // The one that is under way, and the two before it.
  std::map<const WarpClocks*, Waiter> waiters_;  // For the last complete one.
  std::vector<SharedUse> loose_expectations_;    // That no arrival follows yet.
  std::optional<Confusion> skipped_;
  std::optional<Confusion> missed_;
  std::optional<Confusion> late_bytes_;
};

}  // namespace warpcheck::executor
