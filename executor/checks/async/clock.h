// Vector clocks within one cluster. An agent is a warp or a queue of asynchronous operations.
//
// The lanes of a warp mostly synchronise together. So a clock has one time for each agent, and lists apart
// the few lanes of which it knows more; and lanes that know the same share one clock.
#pragma once

#include <vector>

#include "executor/machine/warp/lanes.h"

namespace warpcheck::executor {

class Clock {
 public:
  // For all of the agent's lanes.
  [[nodiscard]] std::uint32_t operator[](std::uint32_t agent) const {
    return agent < times_.size() ? times_[agent] : 0;
  }
  // Those whose work at `time` it covers.
  [[nodiscard]] Mask lanes_past(std::uint32_t agent, std::uint32_t time) const;

  void advance(std::uint32_t agent, std::uint32_t time, Mask lanes = all_lanes);
  void join(const Clock& other);
  // Advances the `count` agents from `first` on to the times of those from zero on.
  void copy_times(std::uint32_t first, std::uint32_t count);

 private:
  // Lanes whose time is later than their agent's. No lane is in two.
  struct Lead {
    std::uint32_t agent;
    std::uint32_t time;
    Mask lanes;
  };

  std::vector<std::uint32_t> times_;
  std::vector<Lead> leads_;  // By agent.
};

// The clocks of one warp's lanes. A lane knows of its own work too, which its clock does not show.
class WarpClocks {
 public:
  struct Group {
    Mask lanes = all_lanes;
    Clock clock;
  };

  // For one of so many warps.
  WarpClocks(std::uint32_t agent, std::uint32_t warps)
      : agent(agent), fenced(warps + agent), multiplied(2 * warps + agent), groups_(1) {}

  [[nodiscard]] const Clock& of(int lane) const;
  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }
  // Whether any lane knows that any of the other agent's has got past `time`.
  [[nodiscard]] bool has_heard(std::uint32_t other, std::uint32_t time) const;

  // change(group) for each that holds some of `lanes`, once it holds no others.
  template <class Change>
  void update(Mask lanes, const Change& change) {
    split(lanes);
    for (Group& group : groups_) {
      if ((group.lanes & lanes) != 0) change(group);
    }
  }
  void acquire(Mask lanes, const Clock& source);
  // Adds what the lanes know and have done to `target`.
  void release(Mask lanes, Clock& target);
  // Each of the lanes learns that of the others.
  void meet(Mask lanes);

  // The warp's places in a clock: for its work, for the part that a proxy fence has followed, and for the
  // start of its last complete wgmma.
  const std::uint32_t agent;
  const std::uint32_t fenced;
  const std::uint32_t multiplied;
  std::uint32_t now = 0;    // The time of the work that is under way.
  std::uint64_t deeds = 0;  // Counts its accesses and arrivals.

 private:
  void split(Mask lanes);

  std::vector<Group> groups_;
};

}  // namespace warpcheck::executor
