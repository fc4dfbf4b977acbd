#include "executor/checks/races/causality.h"

#include <utility>

#include "executor/machine/grid/block.h"

namespace warpcheck::executor {

void Causality::start(const Block& block) {
  serial = block.serial;
  now = last_barrier = 0;
  if (!only_barriers_ || warps_.size() != block.warps.size())
    warps_.assign(block.warps.size(), {LaneClocks{}});
  only_barriers_ = true;
  arrivals_.clear();
  phases_.clear();
}

void Causality::LaneClocks::join(const LaneClocks& other) {
  clock.join(other.clock);
  for (std::size_t scope = 0; scope < fenced.size(); ++scope) {
    if (!other.fenced[scope] || other.fenced[scope] == fenced[scope]) continue;
    if (!fenced[scope]) {
      fenced[scope] = other.fenced[scope];
      continue;
    }
    auto both = std::make_shared<VectorClock>(*fenced[scope]);
    both->join(*other.fenced[scope]);
    fenced[scope] = std::move(both);
  }
}

template <class Visit>
void Causality::for_lanes(std::uint32_t warp, Mask lanes, Visit visit) {
  only_barriers_ = false;
  std::vector<LaneClocks>& groups = warps_[warp];
  for (std::size_t n = groups.size(); n-- > 0;) {
    const Mask others = groups[n].lanes & ~lanes;
    if (others == groups[n].lanes) continue;
    if (others != 0) {
      groups.push_back(groups[n]);
      groups.back().lanes = others;
      groups[n].lanes &= lanes;
    }
    visit(groups[n]);
  }
}

void Causality::bring(std::uint32_t warp, Mask lanes, bool whole_block, LaneClocks& common) const {
  for (const LaneClocks& group : warps_[warp]) {
    if ((group.lanes & lanes) != 0) common.join(group);
  }
  if (!whole_block) common.clock.advance_lanes(warp, lanes, now);
}

void Causality::meet(std::uint32_t first_warp, std::span<const Mask> waited, bool whole_block,
                     LaneClocks common) {
  for (std::uint32_t n = 0; n < waited.size(); ++n) {
    if (waited[n] != 0) bring(first_warp + n, waited[n], whole_block, common);
  }
  common.clock.advance_block(last_barrier);
  for (std::uint32_t n = 0; n < waited.size(); ++n) {
    if (waited[n] == 0) continue;
    std::vector<LaneClocks>& groups = warps_[first_warp + n];
    std::erase_if(groups, [&](LaneClocks& group) { return (group.lanes &= ~waited[n]) == 0; });
    groups.push_back(common);
    groups.back().lanes = waited[n];
  }
  only_barriers_ = false;
}

void Causality::fence(std::uint32_t warp, Mask lanes, Semantics semantics, ReleaseLogs& logs) {
  const bool device_scope = semantics.scope == Scope::device;
  for_lanes(warp, lanes, [&](LaneClocks& group) {
    if (semantics.acquire) group.clock.acquire(device_scope);
    if (!semantics.release) return;
    group.clock.summarise([&](bool of_device) -> ReleaseLog& {
      return logs.try_emplace({0, UINT64_MAX - summaries_++, serial}, of_device).first->second;
    });
    auto released = std::make_shared<VectorClock>(group.clock);
    released->advance_block(last_barrier);
    released->advance_lanes(warp, group.lanes, now);
    group.fenced[static_cast<int>(Scope::block)] = released;
    if (device_scope) group.fenced[static_cast<int>(Scope::device)] = released;
  });
}

void Causality::synchronise(const Sync& sync, ReleaseLogs& logs) {
  ++now;
  switch (sync.kind) {
    case Sync::Kind::block:
      last_barrier = now;
      if (!only_barriers_) meet(0, sync.waited, true, {});
      return;
    case Sync::Kind::named:
      return meet(0, sync.waited, false, std::exchange(arrivals_[sync.barrier], {}));
    case Sync::Kind::arrival:
      return bring(sync.warp->index, sync.lanes, false, arrivals_[sync.barrier]);
    case Sync::Kind::warp: {
      const std::uint32_t warp = sync.warp->index;
      for (LaneClocks& group : warps_[warp]) {
        if (group.lanes != sync.lanes) continue;
        only_barriers_ = false;
        return group.clock.advance_lanes(warp, sync.lanes, now);
      }
      return meet(warp, {&sync.lanes, 1}, false, {});
    }
    case Sync::Kind::fence:
      return fence(sync.warp->index, sync.lanes, sync.instruction.semantics, logs);
    case Sync::Kind::phase:
      phases_[sync.barrier] = arrivals_[sync.barrier];
      return;
    case Sync::Kind::phase_wait:
      return for_lanes(sync.warp->index, sync.lanes,
                       [&, &passed = phases_[sync.barrier]](LaneClocks& group) { group.join(passed); });
    default:
      return;
  }
}

void Causality::signal(const Sync& sync, Causality& owner, ReleaseLogs& logs) {
  ++now;
  LaneClocks& gathered = owner.arrivals_[sync.barrier];
  const bool releases = sync.instruction.semantics.release;
  if (releases && &owner == this) return bring(sync.warp->index, sync.lanes, false, gathered);
  LaneClocks brought;
  bring(sync.warp->index, sync.lanes, false, brought);
  brought.clock.advance_block(last_barrier);
  const auto released = releases ? std::make_shared<const VectorClock>(std::move(brought.clock))
                                 : brought.fenced[static_cast<int>(Scope::block)];
  if (!released) return;
  if (&owner == this) return gathered.clock.join(*released);
  ReleaseLog& log = logs.try_emplace({0, reinterpret_cast<std::uintptr_t>(sync.barrier), owner.serial}, false)
                        .first->second;
  log.append(serial, released);
  gathered.clock.observe(log, true);
}

// All lanes release before any observes, since a lane of an atomic may read what its neighbour wrote.
void Causality::communicate(const Access& access, ReleaseLogs& logs) {
  const Semantics semantics = access.instruction.semantics;
  const std::uint32_t warp = access.warp.index;
  const bool is_global = access.allocation != nullptr;
  const auto for_each_key = [&](Mask lanes, const auto& visit) {
    std::uint64_t previous = UINT64_MAX;
    for (const int lane : LanesOf{lanes}) {
      if (std::exchange(previous, access.offset(lane)) == access.offset(lane)) continue;
      const std::uint64_t buffer = is_global ? access.allocation->serial : 0;
      visit(Scope::block,
            std::tuple(buffer, previous, access.remote != nullptr ? access.remote->serial : serial));
      if (is_global && semantics.scope == Scope::device)
        visit(Scope::device, std::tuple(buffer, previous, 0U));
    }
  };
  if (access.operation != Operation::read) {
    if (semantics.release) {
      ++now;
      fence(warp, access.lanes, {.scope = semantics.scope, .release = true}, logs);
    }
    for (const LaneClocks& group : warps_[warp]) {
      if (!group.fenced[static_cast<int>(Scope::block)]) continue;
      for_each_key(group.lanes & access.lanes, [&](Scope scope, const auto& key) {
        const auto& released = group.fenced[static_cast<int>(scope)];
        if (released) logs.try_emplace(key, scope == Scope::device).first->second.append(serial, released);
      });
    }
  }
  if (access.operation == Operation::write || logs.empty()) return;
  if (!semantics.observes) {
    // Its result is unused, so it is sure to follow only what the thread has seen by other means.
    if (semantics.acquire) fence(warp, access.lanes, {.scope = semantics.scope, .acquire = true}, logs);
    return;
  }
  for_lanes(warp, access.lanes, [&](LaneClocks& group) {
    for_each_key(group.lanes, [&](Scope, const auto& key) {
      if (const auto log = logs.find(key); log != logs.end())
        group.clock.observe(log->second, semantics.acquire);
    });
  });
}

Order Causality::order(const Stamp& stamp, std::uint32_t thread) const {
  for (const LaneClocks& group : warps_[thread / warp_size]) {
    if ((group.lanes & lane_bit[thread % warp_size]) == 0) continue;
    if (stamp.block == serial && group.clock.covers_own(stamp)) return Order::ordered;
    return group.clock.through_releases(stamp);
  }
  return Order::none;
}

}  // namespace warpcheck::executor
