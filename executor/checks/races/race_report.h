// Decides how bad two unordered accesses are, and says so once for each pair of source positions.
#pragma once

#include <set>
#include <tuple>

#include "executor/checks/races/launch_history.h"
#include "executor/checks/races/triton_races.h"

namespace warpcheck::executor {

struct Conflict {
  enum class With : std::uint8_t { read, write, strong_read, strong_write };
  enum class Cause : std::uint8_t {
    unordered,
    unordered_strong,  // Both are volatile or relaxed, and carry data.
    unreleased,        // The same, though the block has waited or drawn a ticket.
    unacquired,
    stale_line,  // That, and the thread has an old copy in its cache.
    unfenced_lock,
    early_start,
    unflushed,            // An early start, after a launch that has no trigger.
    incoherent,           // The two are in order, but the read goes through the read-only cache.
    pending_load,         // The write follows the start of another cluster's bulk load, and not its end.
    other_proxy,          // They are in order, but a bulk copy follows a plain write with no proxy fence.
    other_proxy_flushed,  // That, yet a release of the device's scope has followed the write.
  };

  const Access& access;
  const Stamp& own;
  const Stamp& other;
  With with;
  Cause cause;
};

class RaceReports {
 public:
  explicit RaceReports(const LaunchHistory& history) : history_(history) {}

  void add(const Conflict& conflict);
  void clear() {
    reported_.clear();
    triton_ = {};
  }

 private:
  const LaunchHistory& history_;
  std::set<std::tuple<const Program*, std::uint32_t, std::uint32_t, int>> reported_;
  TritonRaces triton_;
};

}  // namespace warpcheck::executor
