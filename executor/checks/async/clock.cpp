#include "executor/checks/async/clock.h"

#include <algorithm>

namespace warpcheck::executor {

Mask Clock::lanes_past(std::uint32_t agent, std::uint32_t time) const {
  if ((*this)[agent] > time) return all_lanes;
  Mask lanes = 0;
  for (const Lead& lead : std::ranges::equal_range(leads_, agent, {}, &Lead::agent))
    lanes |= lead.time > time ? lead.lanes : 0;
  return lanes;
}

void Clock::advance(std::uint32_t agent, std::uint32_t time, Mask lanes) {
  if (agent >= times_.size()) times_.resize(agent + 1);
  if (time <= times_[agent]) return;
  const auto own = std::ranges::equal_range(leads_, agent, {}, &Lead::agent);
  Mask later = 0;
  Mask equal = 0;
  for (const Lead& lead : own) {
    later |= lead.time > time ? lead.lanes : 0;
    equal |= lead.time == time ? lead.lanes : 0;
  }
  if ((lanes & ~later & ~equal) == 0) return;
  lanes = (lanes | equal) & ~later;
  for (Lead& lead : own) lead.lanes &= ~lanes;
  const auto spent = std::ranges::remove(own, Mask{0}, &Lead::lanes);
  const auto end = leads_.erase(spent.begin(), spent.end());
  if ((lanes | later) == all_lanes) {
    times_[agent] = time;
  } else {
    leads_.insert(end, {agent, time, lanes});
  }
}

void Clock::join(const Clock& other) {
  if (other.times_.size() > times_.size()) times_.resize(other.times_.size());
  for (std::size_t n = 0; n < other.times_.size(); ++n) times_[n] = std::max(times_[n], other.times_[n]);
  std::erase_if(leads_, [&](const Lead& lead) { return lead.time <= times_[lead.agent]; });
  for (const Lead& lead : other.leads_) advance(lead.agent, lead.time, lead.lanes);
}

void Clock::copy_times(std::uint32_t first, std::uint32_t count) {
  Clock copy;
  copy.times_.resize(first + count);
  for (std::uint32_t agent = 0; agent < count; ++agent) copy.times_[first + agent] = (*this)[agent];
  for (const Lead& lead : leads_) {
    if (lead.agent < count) copy.leads_.push_back({first + lead.agent, lead.time, lead.lanes});
  }
  join(copy);
}

const Clock& WarpClocks::of(int lane) const {
  return std::ranges::find_if(groups_,
                              [&](const Group& group) { return (group.lanes & lane_bit[lane]) != 0; })
      ->clock;
}

bool WarpClocks::has_heard(std::uint32_t other, std::uint32_t time) const {
  return other == agent || std::ranges::any_of(groups_, [&](const Group& group) {
           return group.clock.lanes_past(other, time) != 0;
         });
}

void WarpClocks::split(Mask lanes) {
  for (std::size_t n = groups_.size(); n-- > 0;) {
    const Mask others = groups_[n].lanes & ~lanes;
    if (others == 0 || others == groups_[n].lanes) continue;
    groups_[n].lanes &= lanes;
    groups_.push_back({others, groups_[n].clock});
  }
}

void WarpClocks::acquire(Mask lanes, const Clock& source) {
  update(lanes, [&](Group& group) { group.clock.join(source); });
}

void WarpClocks::release(Mask lanes, Clock& target) {
  for (const Group& group : groups_) {
    if ((group.lanes & lanes) != 0) target.join(group.clock);
  }
  target.advance(agent, ++now, lanes);
}

void WarpClocks::meet(Mask lanes) {
  Group* common = nullptr;
  update(lanes, [&](Group& group) {
    if (common == nullptr) {
      common = &group;
      return;
    }
    common->clock.join(group.clock);
    group.lanes = 0;
  });
  common->lanes = lanes;
  common->clock.advance(agent, ++now, lanes);
  std::erase_if(groups_, [](const Group& group) { return group.lanes == 0; });
}

}  // namespace warpcheck::executor
