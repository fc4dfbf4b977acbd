#include "executor/checks/early_start.h"

#include <utility>

#include "executor/machine/block.h"

namespace warpcheck::executor {

void EarlyStart::begin(const Launch& launch, Epoch epoch) {
  leader_ = std::exchange(own_, {epoch, launch.machine.block_serial + 1, launch.program.synchronises});
  const bool adjacent = leader_.first_serial != 0 && leader_.epoch.stream == epoch.stream &&
                        leader_.epoch.tick + 1 == epoch.tick;
  // A leader's fences may publish its writes before its trigger, which is as good as a wait.
  follows_ = launch.config.starts_early && adjacent && !leader_.synchronises;
  some_warp_waited_ = false;
}

void EarlyStart::start(const Block& block) {
  if (!follows_) return;
  if (block.slot >= waited_.size()) waited_.resize(block.slot + 1);
  waited_[block.slot] = 0;
}

void EarlyStart::synchronise(const Sync& sync, std::uint32_t time) {
  if (sync.kind == Sync::Kind::trigger)
    own_.triggers.try_emplace({sync.block.serial, sync.warp->index}, time);
  if (!follows_) return;
  std::uint32_t& waited = waited_[sync.block.slot];
  if (sync.kind == Sync::Kind::wait_for_leader) {
    waited |= 1U << sync.warp->index;
    some_warp_waited_ = true;
  }
  // A barrier of some warps is taken for one of all.
  if ((sync.kind == Sync::Kind::block || sync.kind == Sync::Kind::named) && waited != 0) waited = UINT32_MAX;
}

void EarlyStart::communicate(const Block& block) {
  if (follows_ && own_.synchronises && some_warp_waited_) waited_[block.slot] = UINT32_MAX;
}

bool EarlyStart::has_waited(const Warp& warp) const {
  return (waited_[warp.block.slot] >> warp.index & 1) != 0;
}

bool EarlyStart::follows_trigger(const Stamp& read) const {
  const auto trigger = leader_.triggers.find({read.block, read.thread / warp_size});
  return trigger != leader_.triggers.end() && trigger->second <= read.time;
}

}  // namespace warpcheck::executor
