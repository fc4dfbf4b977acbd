#include "executor/checks/races/causality.h"

#include <algorithm>
#include <utility>

#include "executor/machine/grid/cluster.h"

namespace warpcheck::executor {

void Causality::start(const Block& block) {
  serial = block.serial;
  cluster_serial_ = serial - block.rank;
  cluster_size_ = block.cluster ? block.cluster->size() : 1;
  now = last_barrier = last_logged_ = 0;
  if (!only_barriers_ || warps_.size() != block.warps.size())
    warps_.assign(block.warps.size(), {LaneClocks{}});
  only_barriers_ = true;
  arrivals_.clear();
  phases_.clear();
  products_ = {};
}

void Causality::LaneClocks::join(const LaneClocks& other) {
  clock.join(other.clock);
  for (std::size_t scope = 0; scope < scope_count; ++scope) join_snapshot(fenced[scope], other.fenced[scope]);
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

std::shared_ptr<VectorClock> Causality::snapshot_of(std::uint32_t warp, const LaneClocks& group) const {
  auto snapshot = std::make_shared<VectorClock>(group.clock);
  snapshot->advance_block(last_barrier);
  snapshot->advance_lanes(warp, group.lanes, now);
  return snapshot;
}

void Causality::fence(std::uint32_t warp, Mask lanes, Semantics semantics, ReleaseLogs& logs) {
  for_lanes(warp, lanes, [&](LaneClocks& group) {
    if (semantics.acquire) group.clock.acquire(semantics.scope);
    if (!semantics.release) return;
    group.clock.summarise([&](Scope scope) -> ReleaseLog& {
      return logs.try_emplace({0, UINT64_MAX - summaries_++, serial, scope}, scope).first->second;
    });
    std::fill_n(group.fenced.begin(), static_cast<int>(semantics.scope) + 1, snapshot_of(warp, group));
    if (cluster_size_ == 1) group.fenced[static_cast<int>(Scope::cluster)] = nullptr;
  });
}

// It may stand on either side of the fence that precedes a flag.
void Causality::fence_proxy(std::uint32_t warp, Mask lanes) {
  for_lanes(warp, lanes, [&](LaneClocks& group) {
    const std::shared_ptr<VectorClock> fenced = snapshot_of(warp, group);
    fenced->fence_proxy(nullptr);
    group.clock.fence_proxy(fenced);
    for (Snapshot& released : group.fenced) {
      if (!released) continue;
      auto with_fence = std::make_shared<VectorClock>(*released);
      with_fence->fence_proxy(fenced);
      released = std::move(with_fence);
    }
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
    case Sync::Kind::proxy_fence:
      if (sync.instruction.semantics.space != ptx::Space::shared) fence_proxy(sync.warp->index, sync.lanes);
      return;
    case Sync::Kind::group_wait:
      return products_.for_each(sync, [&](std::uint32_t warp, std::uint32_t time) {
        for_lanes(sync.warp->index, sync.lanes,
                  [&](LaneClocks& group) { group.clock.advance_reads(Reader::product, warp, time); });
      });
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
  const bool releases = sync.instruction.semantics.release;
  if (releases && &owner == this) return bring(sync.warp->index, sync.lanes, false, arrivals_[sync.barrier]);
  LaneClocks brought;
  bring(sync.warp->index, sync.lanes, false, brought);
  brought.clock.advance_block(last_barrier);
  const auto released = releases ? std::make_shared<const VectorClock>(std::move(brought.clock))
                                 : brought.fenced[static_cast<int>(Scope::block)];
  if (released) pass_on(released, sync, owner, logs);
}

void Causality::start_copy(const Sync& sync, Causality& owner, ReleaseLogs& logs) {
  const auto reads = std::make_shared<VectorClock>();
  reads->advance_reads(Reader::copy, sync.warp->index, ++now);
  pass_on(reads, sync, owner, logs);
}

void Causality::pass_on(const Snapshot& released, const Sync& sync, Causality& owner, ReleaseLogs& logs) {
  LaneClocks& gathered = owner.arrivals_[sync.barrier];
  if (&owner == this) return gathered.clock.join(*released);
  ReleaseLog& log =
      logs.try_emplace({0, reinterpret_cast<std::uintptr_t>(sync.barrier), owner.serial, Scope::block},
                       Scope::block)
          .first->second;
  log.append(serial, released);
  last_logged_ = now;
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
      visit({buffer, previous, access.remote != nullptr ? access.remote->serial : serial, Scope::block});
      if (is_global && semantics.scope != Scope::block && cluster_size_ > 1)
        visit({buffer, previous, cluster_serial_, Scope::cluster});
      if (is_global && semantics.scope == Scope::device) visit({buffer, previous, 0, Scope::device});
    }
  };
  if (access.operation != Operation::read) {
    if (semantics.release) {
      ++now;
      fence(warp, access.lanes, {.scope = semantics.scope, .release = true}, logs);
    }
    for (const LaneClocks& group : warps_[warp]) {
      if (!group.fenced[static_cast<int>(Scope::block)]) continue;
      last_logged_ = now;
      for_each_key(group.lanes & access.lanes, [&](const ReleaseLogs::key_type& key) {
        const Scope scope = std::get<Scope>(key);
        const auto& released = group.fenced[static_cast<int>(scope)];
        if (released) logs.try_emplace(key, scope).first->second.append(serial, released);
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
    for_each_key(group.lanes, [&](const ReleaseLogs::key_type& key) {
      if (const auto log = logs.find(key); log != logs.end())
        group.clock.observe(log->second, semantics.acquire);
    });
  });
}

const VectorClock& Causality::clock_of(std::uint32_t thread) const {
  return std::ranges::find_if(
             warps_[thread / warp_size],
             [&](const LaneClocks& group) { return (group.lanes & lane_bit[thread % warp_size]) != 0; })
      ->clock;
}

Order Causality::order(const Stamp& stamp, std::uint32_t thread) const {
  const VectorClock& clock = clock_of(thread);
  if (stamp.block == serial && clock.covers_own(stamp)) return Order::ordered;
  return stamp.block == serial && stamp.time >= last_logged_ ? Order::none : clock.through_releases(stamp);
}

bool Causality::precedes_completion(Reader reader, const Stamp& read, std::uint32_t thread) const {
  return clock_of(thread).covers_read(reader, read, read.block == serial);
}

bool Causality::has_proxy_fence(const Stamp& write, std::uint32_t thread) const {
  return clock_of(thread).through_proxy_fence(write, write.block == serial);
}

}  // namespace warpcheck::executor
