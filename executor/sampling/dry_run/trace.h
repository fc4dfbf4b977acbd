// What the hooks of a dry run have seen of global memory.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "executor/call.h"
#include "executor/machine/observer.h"

namespace warpcheck::executor::dry_run {

// By the allocation's serial, in ascending order.
using Writes = std::map<std::uint64_t, std::vector<ByteRange>>;

// From the least to the greatest byte of an allocation that was read, or written.
struct Hull {
  std::uint64_t begin = UINT64_MAX;
  std::uint64_t end = 0;
  std::uint64_t end_of_last_blocks = 0;  // Those that are the last of their grids.
  std::uint64_t size = 0;                // Of the allocation.
  std::string name;
  Site site;  // Of the first access.
};
using Hulls = std::map<std::pair<std::uint64_t, bool>, Hull>;  // By the serial, and whether of writes.
// For a comparison's ordinal and whether it held, its location.
using Outcomes = std::map<std::pair<std::uint64_t, bool>, std::uint32_t>;

// It is the listener of the slice's machine, which is how the hooks find it.
class Trace final : public Listener {
 public:
  explicit Trace(const GlobalMemory& memory) : memory_(memory) {}

  void touch(Warp& warp, const Instruction& instruction, Mask lanes, const PerLane<Address>& addresses);
  // `exact` holds what 64-bit arithmetic gives for the addresses of a touch, or else those themselves.
  void compare(Warp& warp, const Instruction& instruction, Mask lanes, const PerLane<Address>& addresses,
               const PerLane<Address>& exact);

  void note_outcome(const Instruction& hook, bool held) {
    outcomes.try_emplace({hook.immediate, held}, hook.location);
  }

  // From now on, and until lose_writes().
  void record_writes() { written_.emplace(); }
  void lose_writes() {
    written_.reset();
    saw_all_writes_ = false;
  }
  [[nodiscard]] bool saw_all_writes() const { return saw_all_writes_; }
  // Those since record_writes(), or a few bytes more.
  [[nodiscard]] Writes writes() const;

  // The accesses that surely miss, or whose index wrapped, and the loops that surely never end.
  [[nodiscard]] std::vector<Finding> findings() const;

  Outcomes outcomes;
  double skipped_turns = 0;  // Of all warps' loops.
  Hulls* hulls = nullptr;    // Kept up to date, if it is set.

 private:
  // A bit for each 2^shift bytes of an allocation.
  struct Bitmap {
    int shift = 0;
    std::vector<std::uint64_t> words;
  };

  // Of one instruction in one allocation.
  struct Wrapping {
    std::uint64_t farthest = 0;              // That it touched.
    std::uint64_t least_meant = UINT64_MAX;  // Where it touched a lower byte in place of this one.
    Finding wrap;
  };

  void on_finding(const Finding& finding) override;
  void on_limitation(const Limitation&) override {}
  void on_unknown_reached_host() override {}
  void on_busy(bool) override {}

  void record(const Allocation& allocation, Mask lanes, const PerLane<Address>& addresses,
              std::uint32_t size);
  void widen_hull(const Warp& warp, const Instruction& instruction, const Allocation& allocation, int lane,
                  Address address) const;

  const GlobalMemory& memory_;
  std::vector<Finding> findings_;
  std::map<std::pair<const Instruction*, std::uint64_t>, Wrapping>
      wrappings_;  // With the allocation's serial.
  std::optional<std::map<std::uint64_t, Bitmap>> written_;
  std::set<std::uint64_t> touched_as_meant_;  // The serials of allocations.
  bool saw_all_writes_ = true;
};

// In the mode of a touch.
struct TouchTerms {
  std::uint16_t size;
  std::uint16_t operation;
};

}  // namespace warpcheck::executor::dry_run
