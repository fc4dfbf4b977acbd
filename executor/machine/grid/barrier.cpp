#include "executor/machine/grid/barrier.h"

#include <fmt/format.h>

#include <algorithm>

#include "executor/machine/grid/block.h"
#include "executor/machine/grid/launch.h"

namespace warpcheck::executor {
namespace {

// A card counts such a warp twice, and so opens the barrier before another has come.
void stop_for_second_arrival(Launch& launch, const Site& site) {
  launch.stop(Failure::trap,
              {.kind = Kind::barrier,
               .message = "this thread comes to a barrier that has not opened since its last bar.arrive "
                          "there: it must first wait for the threads that the barrier lets through",
               .variant = "second arrival",
               .site = site});
}

}  // namespace

Site Barrier::Waiter::site() const { return warp->site(*path.pc, first_lane(path.lanes), path.depth); }

void Barrier::reset() {
  doubled_.reset();
  start_phase();
}

void Barrier::start_phase() {
  waiters_.clear();
  arrived_ = {};
  waited_ = {};
  tally_ = {};
  aligned_ = false;
}

void Barrier::arrive(Warp& warp, const Instruction& instruction, Mask lanes, const Arrival& arrival) {
  const Mask again = arrived_[warp.index] & lanes;
  if (again != 0 && (!arrival.waits || arrival.expected == 0))
    stop_for_second_arrival(warp.launch, warp.site(instruction, first_lane(again)));
  if (doubled_ && doubled_->expected == arrival.expected && (doubled_->warps & lane_bit[warp.index]) == 0)
    stop_for_second_arrival(warp.launch, doubled_->second_arrival.site());
  last_ = &instruction;
  expected_ = arrival.expected;
  arrived_[warp.index] |= lanes;
  tally_.threads += std::popcount(lanes);
  tally_.votes += std::popcount(arrival.votes & lanes);
  tally_.tainted |= arrival.tainted_votes;
  if (arrival.waits) {
    const Waiter waiter{&warp, {&instruction, lanes, warp.paths.take(lanes).depth}};
    const bool must_meet = arrival.aligned && arrival.expected == 0;
    if (waiters_.empty()) aligned_ = must_meet;
    if (must_meet && aligned_ && !waiters_.empty()) check_same_place(waiter);
    waited_[warp.index] |= lanes;
    waiters_.push_back(waiter);
    if (again != 0) repeater_ = waiter;
  } else {
    warp.launch.notify({.kind = Sync::Kind::arrival,
                        .block = warp.block,
                        .instruction = instruction,
                        .warp = &warp,
                        .lanes = lanes,
                        .barrier = this});
  }
  try_open(warp.block);
}

// A card counts the warps that arrive, wherever they stand. So whole warps may meet at different barriers, as
// long as each passes as many as the others.
void Barrier::check_same_place(const Waiter& waiter) const {
  const bool is_split = waited_[waiter.warp->index] != 0;
  const auto is_own_and_apart = [&](const Waiter& other) {
    return other.warp == waiter.warp && other.path.pc != waiter.path.pc;
  };
  const auto own = is_split ? std::ranges::find_if(waiters_, is_own_and_apart) : waiters_.end();
  const Waiter& first = own != waiters_.end() ? *own : waiters_.front();
  if (waiter.path.pc == first.path.pc) return;
  Launch& launch = waiter.warp->launch;
  const bool reduces = waiter.path.pc->inner != nullptr || first.path.pc->inner != nullptr;
  if (own != waiters_.end() || reduces) {
    launch.stop(Failure::trap,
                {.kind = Kind::barrier,
                 .message = "threads of one block wait at different barriers: all must reach the same one",
                 .variant = "divergent",
                 .site = first.site(),
                 .related = waiter.site()});
  } else if (const auto [earlier, later] = std::minmax(
                 first, waiter, [](const Waiter& a, const Waiter& b) { return a.path.pc < b.path.pc; });
             launch.first_report(Kind::barrier, *earlier.path.pc, Severity::warning)) {
    launch.report({.kind = Kind::barrier,
                   .severity = Severity::warning,
                   .message = "warps of one block meet at different barriers, which CUDA leaves undefined",
                   .variant = "apart",
                   .site = earlier.site(),
                   .related = later.site()});
  }
}

void Barrier::warn_of_exits(Block& block) const {
  const Waiter& first = waiters_.front();
  const auto is_meeting_apart = [](const auto& report) {
    return std::get<Kind>(report) == Kind::barrier && std::get<Severity>(report) == Severity::warning;
  };
  if (std::ranges::any_of(block.launch.machine.reported, is_meeting_apart)) {
    block.launch.stop(Failure::trap, {.kind = Kind::barrier,
                                      .message = "warps of one block have met at different barriers, and "
                                                 "some never reach this one: all must pass the same ones",
                                      .variant = "divergent",
                                      .site = first.site(),
                                      .related = block.last_exit()});
  }
  if (!block.launch.first_report(Kind::barrier, *first.path.pc)) return;
  const std::uint64_t threads = block.launch.config.block.volume();
  block.launch.report({.kind = Kind::barrier,
                       .severity = Severity::warning,
                       .message = fmt::format("{} of the block's {} threads exit before this barrier",
                                              threads - block.live_threads, threads),
                       .variant = "exit",
                       .site = first.site(),
                       .related = block.last_exit()});
}

void Barrier::note_wait(const Warp& warp) {
  if (doubled_) doubled_->warps |= lane_bit[warp.index];
}

// FlashAttention-3's warps count twice to give themselves the first turn, and to wait for others that only
// arrive. That is sound unless a further warp could have come in place of a second arrival.
void Barrier::note_doubled_phase(const Block& block) {
  Mask warps = 0;
  for (const Warp& warp : block.warps) warps |= arrived_[warp.index] != 0 ? lane_bit[warp.index] : 0;
  doubled_ = {warps, expected_, *repeater_};
}

void Barrier::try_open(Block& block) {
  if (tally_.threads == 0) return;
  std::uint32_t distinct = 0;
  for (const Warp& warp : block.warps) distinct += std::popcount(arrived_[warp.index]);
  const std::uint32_t repeated = tally_.threads - distinct;
  // Lanes that arrive without waiting may have exited since. Until then, they may add to a count.
  const PerLane<Mask>& settled = expected_ != 0 ? waited_ : arrived_;
  const bool all_here =
      tally_.threads >= block.live_threads && std::ranges::all_of(block.warps, [&](const Warp& warp) {
        return (warp.live & ~settled[warp.index]) == 0;
      });
  if (!all_here) {
    if (expected_ == 0) return;
    std::uint32_t counted = repeated;  // A barrier with a count counts whole warps.
    for (const Warp& warp : block.warps) {
      if (arrived_[warp.index] != 0 && (warp.live & ~arrived_[warp.index]) == 0) counted += warp_size;
    }
    if (counted < expected_) return;
  }
  if (repeated != 0) note_doubled_phase(block);
  const std::size_t warps = block.warps.size();
  const bool everyone = all_here && arrived_ == waited_ &&
                        (expected_ == 0 || tally_.threads == block.launch.config.block.volume());
  if (expected_ == 0 && !waiters_.empty() && block.live_threads < block.launch.config.block.volume()) {
    warn_of_exits(block);
  }
  ++block.launch.changes;
  block.launch.notify({.kind = everyone ? Sync::Kind::block : Sync::Kind::named,
                       .block = block,
                       .instruction = *last_,
                       .waited = {waited_.data(), warps},
                       .barrier = this});
  for (const auto& [warp, path] : waiters_) {
    if (path.pc->inner != nullptr) path.pc->inner(*warp, *path.pc, path.lanes);
    warp->paths.add({path.pc + 1, path.lanes, path.depth});
    block.note_wait(*warp);
  }
  start_phase();
}

std::optional<Finding> Barrier::describe_deadlock(const Block& block) const {
  if (waiters_.empty()) return std::nullopt;
  return Finding{
      .kind = Kind::barrier,
      .message = fmt::format("deadlock: this barrier waits for {} threads, and only {} can reach it",
                             expected_ != 0 ? expected_ : block.live_threads, tally_.threads),
      .variant = "deadlock",
      .site = waiters_.front().site()};
}

}  // namespace warpcheck::executor
