#include "executor/checks/async/phases.h"

#include <algorithm>

namespace warpcheck::executor {

void Phases::restart() {
  first_ = completed_;
  recent_ = {};
  waiters_.clear();
  loose_expectations_.clear();
}

void Phases::arrive(const SharedUse& arrival, const WarpClocks& warp) {
  recent_[0].arrivals.push_back(arrival);
  std::erase_if(loose_expectations_,
                [&](const SharedUse& use) { return warp.has_heard(use.agent, use.time); });
}

void Phases::wait(const SharedUse& wait, const WarpClocks& warp, bool blocks) {
  check_not_skipped(wait, warp);
  if (blocks) waiters_[&warp] = {wait, warp.deeds};
}

void Phases::complete(const Clock& gathered) {
  // One instruction's arrivals may fill several phases, and are listed in the first.
  if (!recent_[0].arrivals.empty()) {
    for (const auto& [warp, waiter] : waiters_) check_not_missed(*warp, waiter, gathered);
    if (!loose_expectations_.empty())
      late_bytes_ = {loose_expectations_.front(), recent_[0].arrivals.front()};
  }
  waiters_.clear();
  loose_expectations_.clear();
  ++completed_;
  std::ranges::rotate(recent_, recent_.end() - 1);
  recent_[0] = {};
}

// A wait tells phases apart only by their parity, so it also passes for as long as the phase before the one
// that it means is under way. The warp must know that one to be over: by a wait, by all of its arrivals if it
// has no copy, or by one of the next.
void Phases::check_not_skipped(const SharedUse& wait, const WarpClocks& warp) {
  if (skipped_ || completed_ < 2 || warp.has_heard(agent, completed_ - 2)) return;
  const auto known = [&](const SharedUse& arrival) { return warp.has_heard(arrival.agent, arrival.time); };
  const auto& [arrivals, has_copy] = recent_[2];
  const auto unknown = has_copy ? arrivals.begin() : std::ranges::find_if_not(arrivals, known);
  if (unknown != arrivals.end() && std::ranges::none_of(recent_[1].arrivals, known))
    skipped_ = {wait, *unknown};
}

// For the same reason a wait blocks again once the phase after its own is over, which must therefore follow
// it. A warp that does nothing but wait keeps up in practice.
void Phases::check_not_missed(const WarpClocks& warp, const Waiter& waiter, const Clock& gathered) {
  const std::uint32_t time = waiter.wait.time;
  if (gathered.lanes_past(warp.agent, time) != 0 || gathered[warp.multiplied] > time) return;
  if (missed_ && missed_->severity == Severity::fault) return;
  missed_ = {waiter.wait, recent_[0].arrivals.back(),
             warp.deeds != waiter.deeds ? Severity::fault : Severity::warning};
}

// A wait that is left out also makes a race with that barrier's copy, and lets its warp overtake the copy's
// thread at another. All have one cure.
void Phases::report(AsyncReports& reports, const std::set<std::uint32_t>& raced) const {
  if (raced.contains(agent)) return;
  if (skipped_) reports.skipped_phase(skipped_->use, skipped_->arrival);
  if (missed_ && !raced.contains(missed_->use.agent))
    reports.missed_phase(missed_->use, missed_->arrival, missed_->severity);
  if (late_bytes_) reports.late_bytes(late_bytes_->use, late_bytes_->arrival);
}

}  // namespace warpcheck::executor
