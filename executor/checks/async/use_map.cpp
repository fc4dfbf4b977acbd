#include "executor/checks/async/use_map.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace warpcheck::executor {

std::optional<Overlap> overlap_of(const SharedUse& use, Mask lanes, std::span<const SharedRange> ranges,
                                  std::uint32_t offset) {
  if (lanes == use.lanes) return Overlap{use, offset};
  for (const int lane : LanesOf{lanes}) {
    const std::uint32_t start = use.lane_bytes->offsets[lane];
    for (const SharedRange& range : ranges) {
      if (start >= range.offset + range.size || range.offset >= start + use.lane_bytes->size) continue;
      Overlap found{use, std::max(start, range.offset)};
      found.use.lanes = lane_bit[lane];
      return found;
    }
  }
  return std::nullopt;
}

std::uint32_t UseMap::extended(std::uint32_t list, SharedUse use, std::uint16_t bytes) {
  const auto alike = [&](const SharedUse& other) {
    return other.agent == use.agent && other.operation == use.operation &&
           other.instruction->semantics.crosses_proxies == use.instruction->semantics.crosses_proxies;
  };
  // The four warps of a product all read its B.
  if (std::ranges::any_of(lists_[list].uses, [&](const SharedUse& other) {
        return alike(other) && other.time >= use.time && (bytes & ~other.bytes) == 0 &&
               (use.lanes & ~other.lanes) == 0;
      }))
    return list;
  if (unused_.empty()) {
    unused_.push_back(lists_.size());
    lists_.emplace_back();
  }
  const std::uint32_t fresh = unused_.back();
  unused_.pop_back();
  std::vector<SharedUse>& uses = lists_[fresh].uses;
  uses.clear();
  use.bytes = bytes;
  // An asynchronous write has been held to every earlier use.
  const bool replaces_all = use.queue && use.operation == Operation::write;
  // What cp.async has overwritten needs no proxy fence any more. Their order is the race check's to judge.
  const bool replaces_stores =
      use.operation == Operation::write && use.instruction->semantics.crosses_proxies;
  // A plain read stands only for the earlier ones of its own lanes. From the newest back, these have a later
  // one.
  Mask read_again = use.queue || use.writes() ? all_lanes : use.lanes;
  for (const SharedUse& other : lists_[list].uses | std::views::reverse) {
    std::uint16_t kept = other.bytes;
    if (replaces_stores && other.writes() && !other.queue) kept &= ~bytes;
    if (alike(other) && other.time == use.time && other.instruction == use.instruction &&
        other.lanes == use.lanes)
      use.bytes |= std::exchange(kept, 0);
    if (replaces_all || (alike(other) && other.time <= use.time && (other.lanes & ~read_again) == 0))
      kept &= ~bytes;
    if (alike(other) && (bytes & ~other.bytes) == 0) read_again |= other.lanes;
    if (kept != 0) uses.emplace_back(other).bytes = kept;
  }
  std::ranges::reverse(uses);
  uses.push_back(std::move(use));
  return fresh;
}

// An access that comes to a granule twice empties its first list there. A memo may then have handed that list
// to another granule, and it may have been emptied again.
void UseMap::recycle() {
  std::ranges::sort(emptied_);
  emptied_.erase(std::ranges::unique(emptied_).begin(), emptied_.end());
  for (const std::uint32_t list : emptied_) {
    if (lists_[list].holders == 0) unused_.push_back(list);
  }
  emptied_.clear();
}

}  // namespace warpcheck::executor
