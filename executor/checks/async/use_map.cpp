#include "executor/checks/async/use_map.h"

#include <algorithm>
#include <utility>

namespace warpcheck::executor {

std::uint32_t UseMap::extended(std::uint32_t list, SharedUse use, std::uint16_t bytes) {
  const auto alike = [&](const SharedUse& other) {
    return other.agent == use.agent && other.operation == use.operation &&
           other.instruction->semantics.crosses_proxies == use.instruction->semantics.crosses_proxies;
  };
  // The four warps of a product all read its B.
  if (std::ranges::any_of(lists_[list].uses, [&](const SharedUse& other) {
        return alike(other) && other.time >= use.time && (bytes & ~other.bytes) == 0;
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
  for (SharedUse other : lists_[list].uses) {
    if (replaces_stores && other.writes() && !other.queue) other.bytes &= ~bytes;
    if (alike(other) && other.time == use.time && other.instruction == use.instruction)
      use.bytes |= std::exchange(other.bytes, 0);
    if (replaces_all || (alike(other) && other.time <= use.time)) other.bytes &= ~bytes;
    if (other.bytes != 0) uses.push_back(other);
  }
  uses.push_back(use);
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
