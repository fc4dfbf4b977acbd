// Vector clocks: sets of accesses that happen before something, under the PTX memory model (§8.9).
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "executor/checks/races/shadow.h"
#include "executor/machine/program.h"
#include "executor/machine/warp/lanes.h"

namespace warpcheck::executor {

class ReleaseLog;
class VectorClock;

inline constexpr std::size_t scope_count = static_cast<std::size_t>(Scope::device) + 1;

// A clock as of some moment, which many others hold. It may be null.
using Snapshot = std::shared_ptr<const VectorClock>;
void join_snapshot(Snapshot& snapshot, const Snapshot& other);

enum class Order : std::uint8_t {
  none,
  unacquired,  // It would be ordered, if a fence followed the strong read that saw its release.
  ordered,
};

// The asynchronous operations whose ends order reads.
enum class Reader : std::uint8_t { product, copy };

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
  // The same for a warp's reads alone, as far as that kind of operation orders them.
  void advance_reads(Reader reader, std::uint32_t warp, std::uint32_t time);
  void observe(const ReleaseLog& log, bool acquires);
  // What a fence does to all that was observed.
  void acquire(Scope scope);
  // A proxy fence has followed all that `fenced` covers.
  void fence_proxy(Snapshot fenced) { proxy_fenced_ = std::move(fenced); }
  void join(const VectorClock& other);
  // Puts a few new logs in the place of many that it has seen, and changes no answer. Each release is linked
  // to all that its clock has seen, so atomics on n addresses would otherwise take room for n² links.
  void summarise(const std::function<ReleaseLog&(Scope)>& new_log);

  // For an access by the block whose clock this is.
  [[nodiscard]] bool covers_own(const Stamp& stamp) const;
  [[nodiscard]] Order through_releases(const Stamp& stamp) const;
  // Whether it covers a read by advance_reads().
  [[nodiscard]] bool covers_read(Reader reader, const Stamp& read, bool own_block) const;
  // Whether a proxy fence lies on the way from the access to here, in its block or in this one.
  [[nodiscard]] bool through_proxy_fence(const Stamp& stamp, bool own_block) const;

  [[nodiscard]] const std::map<const ReleaseLog*, Prefix>& prefixes() const { return prefixes_; }

 private:
  friend class ReleaseLog;

  struct WarpTimes {
    std::uint32_t warp;
    PerLane<std::uint32_t> before;
  };

  using Coverage = bool (VectorClock::*)(const Stamp&) const;

  PerLane<std::uint32_t>& times_of(std::uint32_t warp);
  template <Reader reader>
  [[nodiscard]] bool covers_own_read(const Stamp& read) const;
  [[nodiscard]] bool covers_own_fenced(const Stamp& stamp) const;
  [[nodiscard]] bool reaches(const Stamp& stamp, std::uint32_t Prefix::*count,
                             Coverage coverage = &VectorClock::covers_own) const;

  std::uint32_t all_before_ = 0;
  std::vector<WarpTimes> warps_;
  std::vector<std::array<std::uint32_t, 2>> reads_before_;  // By warp and Reader.
  std::map<const ReleaseLog*, Prefix> prefixes_;
  Snapshot proxy_fenced_;
};

// The releases at one location, in their order.
class ReleaseLog {
 public:
  explicit ReleaseLog(Scope scope) : scope(scope) {}

  void append(std::uint32_t block, const Snapshot& released);
  [[nodiscard]] std::uint32_t size() const { return size_; }

  const Scope scope;

 private:
  friend class VectorClock;

  struct Entry {
    std::uint32_t index;
    Snapshot released;
  };

  // From entry `index` on, this log passes on a prefix of another.
  struct Link {
    std::uint32_t index;
    VectorClock::Prefix prefix;
  };

  [[nodiscard]] bool covers(const Stamp& stamp, std::uint32_t count, VectorClock::Coverage coverage) const;

  std::uint32_t size_ = 0;
  std::unordered_map<std::uint32_t, std::vector<Entry>> by_block_;
  std::map<const ReleaseLog*, std::vector<Link>> links_;
};

}  // namespace warpcheck::executor
