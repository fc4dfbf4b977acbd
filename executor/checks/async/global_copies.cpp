#include "executor/checks/async/global_copies.h"

#include <algorithm>

#include "executor/machine/grid/block.h"

namespace warpcheck::executor {

void GlobalCopies::start(const AsyncAccess& access, SharedUse use, const Clock& clock) {
  if (use.queue == Ticket::Kind::phase) add_load(use, access.owner.rank);
  sources_.clear();
  use.operation =
      access.instruction.semantics.strength == Strength::weak ? Operation::write : Operation::update;
  for (const GlobalRange& range : access.targets) check(range, use, clock);
  for (const GlobalRange& range : access.targets) stores_.add(range, use);
}

void GlobalCopies::add_load(const SharedUse& write, std::uint32_t rank) {
  const bool multicasts = load_ && load_->back().warp == write.warp &&
                          load_->back().instruction == write.instruction && load_rank_ < rank;
  if (!sources_.empty()) {
    load_ = std::make_shared<std::vector<SharedUse>>();
  } else if (!multicasts) {
    load_ = nullptr;
    return;
  }
  load_->push_back(write);
  load_rank_ = rank;
  for (const GlobalRange& range : sources_) loads_.add(range, load_);
}

void GlobalCopies::check(const Access& access, const SharedUse& use, const Clock& clock) {
  if (!stores_.has(*access.allocation) && !(use.writes() && loads_.has(*access.allocation))) return;
  access.for_each_range([&](std::uint64_t first, std::uint64_t end) {
    check({access.allocation, first, end}, use, clock);
  });
}

void GlobalCopies::check(const GlobalRange& range, const SharedUse& use, const Clock& clock) {
  const auto is_pending = [&](const SharedUse& copy) { return clock[copy.agent] <= copy.time; };
  stores_.for_each(range, [&](const SharedUse& store, std::uint64_t offset) {
    const bool both_atomic =
        store.operation == Operation::update && use.instruction->semantics.strength != Strength::weak;
    // Where lanes store together, the race check compares their values.
    const bool in_step =
        store.warp == use.warp && store.instruction == use.instruction && store.lanes != use.lanes;
    if (!both_atomic && !in_step && is_pending(store))
      reports_.under_store(use, store, *range.allocation, offset);
  });
  // A tensor map may be replaced while copies that took the old one are under way.
  if (!use.writes() || use.instruction->semantics.crosses_proxies) return;
  loads_.for_each(range, [&](const Load& load, std::uint64_t offset) {
    if (std::ranges::all_of(*load, is_pending))
      reports_.under_load(use, load->front(), *range.allocation, offset);
  });
}

}  // namespace warpcheck::executor
