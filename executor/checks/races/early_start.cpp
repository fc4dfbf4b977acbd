#include "executor/checks/races/early_start.h"

#include <algorithm>
#include <utility>

#include "executor/machine/grid/block.h"

namespace warpcheck::executor {
namespace {

// A card runs no more launches at once.
constexpr std::size_t most_leaders = 127;

}  // namespace

void EarlyStart::begin(const Launch& launch, Epoch epoch) {
  const std::uint32_t serial = launch.machine.block_serial + 1;
  if (own_) own_->end_serial = serial;
  own_ = std::make_shared<Record>(
      Record{.tick = epoch.tick, .first_serial = serial, .synchronises = launch.program.synchronises});
  const std::shared_ptr<Record> last = std::exchange(last_launches_[epoch.stream], own_);
  if (!launch.config.starts_early || !last || last->tick != epoch.adjoins) return;
  auto earlier = std::exchange(last->leaders, {});
  if (!last->holds_back) own_->leaders = std::move(earlier);
  if (own_->leaders.size() == most_leaders) own_->leaders.erase(own_->leaders.begin());
  own_->leaders.push_back(last);
  may_be_told_ = std::ranges::any_of(own_->leaders, &Record::synchronises);
}

void EarlyStart::start(const Block& block) {
  if (!has_leader()) return;
  if (block.slot >= waited_.size()) waited_.resize(block.slot + 1);
  waited_[block.slot] = 0;
}

void EarlyStart::synchronise(const Sync& sync, std::uint32_t time) {
  const std::uint32_t serial = sync.block.serial;
  if (sync.kind == Sync::Kind::fence && sync.instruction.semantics.scope != Scope::block)
    own_->last_fences[serial] = time;
  if (sync.kind == Sync::Kind::trigger)
    own_->triggers.try_emplace({serial, sync.warp->index}, Trigger{time, own_->last_fences[serial]});
  if (!has_leader()) return;
  std::uint32_t& waited = waited_[sync.block.slot];
  if (sync.kind == Sync::Kind::wait_for_leader) {
    waited |= 1U << sync.warp->index;
    may_be_told_ |= own_->synchronises;
    own_->holds_back |= !own_->triggers.contains({serial, sync.warp->index});
  }
  // A barrier of some warps is taken for one of all.
  const bool meets =
      sync.kind == Sync::Kind::block || sync.kind == Sync::Kind::named || sync.kind == Sync::Kind::phase_wait;
  if (meets && waited != 0) waited = UINT32_MAX;
}

void EarlyStart::communicate(const Block& block) {
  if (has_leader() && may_be_told_) waited_[block.slot] = UINT32_MAX;
}

bool EarlyStart::has_waited(const Warp& warp) const {
  return (waited_[warp.block.slot] >> warp.index & 1) != 0;
}

const EarlyStart::Record* EarlyStart::leader_of(const Stamp& stamp) const {
  const auto found = std::ranges::upper_bound(own_->leaders, stamp.block, {}, &Record::end_serial);
  return found != own_->leaders.end() && (*found)->first_serial <= stamp.block ? found->get() : nullptr;
}

// Any fence of the block counts: often its threads meet at a barrier, and one of them fences.
bool EarlyStart::by_leader(const Stamp& write) const {
  const Record* leader = leader_of(write);
  if (leader == nullptr) return false;
  const auto trigger = leader->triggers.find({write.block, write.thread / warp_size});
  if (trigger != leader->triggers.end()) return trigger->second.last_fence <= write.time;
  const auto fence = leader->last_fences.find(write.block);
  return fence == leader->last_fences.end() || fence->second <= write.time;
}

bool EarlyStart::follows_trigger(const Stamp& read) const {
  const Record* leader = leader_of(read);
  if (leader == nullptr) return false;
  const auto trigger = leader->triggers.find({read.block, read.thread / warp_size});
  return trigger != leader->triggers.end() && trigger->second.time <= read.time;
}

}  // namespace warpcheck::executor
