// Vector clocks: sets of accesses that happen before something, under the PTX memory model (§8.9).
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "executor/checks/races/shadow.h"
#include "executor/machine/warp/lanes.h"

namespace warpcheck::executor {

class ReleaseLog;

enum class Order : std::uint8_t {
  none,
  unacquired,  // It would be ordered, if a fence followed the strong read that saw its release.
  ordered,
};

// The clock of threads of one block. It has a time for each thread of that block. For other blocks it counts
// the releases that it has seen at each location, which takes the same room however many blocks have released
// there.
class VectorClock {
 public:
  struct Prefix {
    std::uint32_t observed = 0;
    std::uint32_t acquired = 0;
  };

  // All accesses before `time`: by the whole block, or by some lanes of a warp.
  void advance_block(std::uint32_t time);
  void advance_lanes(std::uint32_t warp, Mask lanes, std::uint32_t time);
  void observe(const ReleaseLog& log, bool acquires);
  // What a fence does to all that was observed.
  void acquire(bool device_scope);
  void join(const VectorClock& other);
  // Puts a few new logs in the place of many that it has seen, and changes no answer. Each release is linked
  // to all that its clock has seen, so atomics on n addresses would otherwise take room for n² links.
  void summarise(const std::function<ReleaseLog&(bool device_scope)>& new_log);

  // For an access by the block whose clock this is.
  [[nodiscard]] bool covers_own(const Stamp& stamp) const;
  [[nodiscard]] Order through_releases(const Stamp& stamp) const;

  [[nodiscard]] const std::map<const ReleaseLog*, Prefix>& prefixes() const { return prefixes_; }

 private:
  struct WarpTimes {
    std::uint32_t warp;
    PerLane<std::uint32_t> before;
  };

  PerLane<std::uint32_t>& times_of(std::uint32_t warp);
  [[nodiscard]] bool reaches(const Stamp& stamp, std::uint32_t Prefix::*count) const;

  std::uint32_t all_before_ = 0;
  std::vector<WarpTimes> warps_;
  std::map<const ReleaseLog*, Prefix> prefixes_;
};

// The releases at one location, in their order.
class ReleaseLog {
 public:
  explicit ReleaseLog(bool device_scope) : device_scope(device_scope) {}

  void append(std::uint32_t block, const std::shared_ptr<const VectorClock>& released);
  [[nodiscard]] std::uint32_t size() const { return size_; }

  const bool device_scope;

 private:
  friend class VectorClock;

  struct Entry {
    std::uint32_t index;
    std::shared_ptr<const VectorClock> released;
  };

  // From entry `index` on, this log passes on a prefix of another.
  struct Link {
    std::uint32_t index;
    VectorClock::Prefix prefix;
  };

  [[nodiscard]] bool covers(const Stamp& stamp, std::uint32_t count) const;

  std::uint32_t size_ = 0;
  std::unordered_map<std::uint32_t, std::vector<Entry>> by_block_;
  std::map<const ReleaseLog*, std::vector<Link>> links_;
};

}  // namespace warpcheck::executor
