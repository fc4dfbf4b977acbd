#include "executor/checks/races/waits.h"

#include "executor/machine/warp/warp.h"

namespace warpcheck::executor {

using ptx::Purpose;

void Waits::start() {
  if (has_waited_) warps_ = {};
  last_wait_ = last_device_fence_ = 0;
  has_waited_ = has_drawn_ = false;
}

void Waits::pass(const Access& access, std::uint32_t& now) {
  const Semantics semantics = access.instruction.semantics;
  WarpState& warp = warps_[access.warp.index];
  has_drawn_ |= semantics.purpose == Purpose::ticket;
  if (semantics.purpose == Purpose::wait || semantics.purpose == Purpose::lock) {
    has_waited_ = true;
    last_wait_ = warp.last_wait = ++now;
  }
  if (semantics.purpose == Purpose::lock) {
    warp.locked |= access.lanes;
    warp.unfenced_in_block |= access.lanes;
    warp.unfenced_in_device |= access.lanes;
  }
  if (semantics.purpose == Purpose::unlock) warp.locked &= ~access.lanes;
  if (semantics.acquire) fence(access.warp.index, access.lanes, semantics.scope, now);
}

void Waits::fence(std::uint32_t warp, Mask lanes, Scope scope, std::uint32_t now) {
  warps_[warp].unfenced_in_block &= ~lanes;
  if (scope == Scope::block) return;
  warps_[warp].unfenced_in_device &= ~lanes;
  last_device_fence_ = now;
}

std::uint16_t Waits::lock_flags(const Access& access) const {
  const WarpState& warp = warps_[access.warp.index];
  const auto all_in = [&](Mask lanes) { return (access.lanes & ~lanes) == 0; };
  if (!all_in(warp.locked)) return 0;
  return Stamp::locked | (all_in(warp.unfenced_in_block) ? Stamp::unfenced_in_block : 0) |
         (all_in(warp.unfenced_in_device) ? Stamp::unfenced_in_device : 0);
}

// A fence of the device's scope empties that cache. A warp that never waits is told by another.
bool Waits::outlives_wait(const Stamp& read) const {
  const std::uint32_t own_wait = warps_[read.thread / warp_size].last_wait;
  return read.time >= last_device_fence_ && read.time < (own_wait != 0 ? own_wait : last_wait_);
}

}  // namespace warpcheck::executor
