#include "executor/dry_run/flow.h"

#include <algorithm>
#include <utility>

namespace warpcheck::executor::dry_run {
namespace {

constexpr std::uint32_t nowhere = UINT32_MAX;

// The places that lead to the last, each after all that a backward search first reached through it.
Places backward_postorder(std::vector<Places> previous) {
  Places order;
  std::vector<bool> seen(previous.size());
  for (Places path{static_cast<std::uint32_t>(previous.size() - 1)}; !path.empty();) {
    Places& waiting = previous[path.back()];
    if (waiting.empty()) {
      order.push_back(path.back());
      path.pop_back();
      continue;
    }
    const std::uint32_t from = waiting.back();
    waiting.pop_back();
    if (!seen[from]) path.push_back(from);
    seen[from] = true;
  }
  return order;
}

}  // namespace

Flow::Flow(const Function& function) : next_(function.body.size() + 1) {
  for (std::uint32_t at = 0; at < end(); ++at) {
    const Statement& statement = function.body[at];
    if (name_of(statement) == "bra") next_[at].push_back(statement.operands[0].index);
    if (name_of(statement) == "ret") next_[at].push_back(end());
    if (next_[at].empty() || statement.guard) next_[at].push_back(at + 1);
  }
  find_meetings();
}

Flow::Flow(Flow other, const std::map<std::uint32_t, std::uint32_t>& only_ways)
    : next_(std::move(other.next_)) {
  for (const auto& [from, to] : only_ways) next_[from] = {to};
  find_meetings();
}

// Post-dominators, by the iteration of Cooper, Harvey and Kennedy.
void Flow::find_meetings() {
  previous_.assign(next_.size(), {});
  for (std::uint32_t at = 0; at < next_.size(); ++at) {
    for (const std::uint32_t to : next_[at]) previous_[to].push_back(at);
  }
  const Places order = backward_postorder(previous_);
  Places number(next_.size());
  for (std::uint32_t n = 0; n < order.size(); ++n) number[order[n]] = n;
  meetings_.assign(next_.size(), nowhere);
  meetings_[end()] = end();
  for (bool changed = true; std::exchange(changed, false);) {
    for (std::size_t n = order.size() - 1; n-- > 0;) {
      std::uint32_t common = nowhere;
      for (std::uint32_t other : next_[order[n]]) {
        if (meetings_[other] == nowhere) continue;
        if (common == nowhere) common = other;
        while (common != other) {
          std::uint32_t& farther = number[common] < number[other] ? common : other;
          farther = meetings_[farther];
        }
      }
      changed |= std::exchange(meetings_[order[n]], common) != common;
    }
  }
  std::ranges::replace(meetings_, nowhere, end());
}

Places Flow::search(const std::vector<Places>& ways, Places starts, const Gate& enter) {
  Places reached;
  std::vector<bool> seen(ways.size());
  while (!starts.empty()) {
    const std::uint32_t at = starts.back();
    starts.pop_back();
    if (seen[at]) continue;
    seen[at] = true;
    if (!enter(at)) continue;
    reached.push_back(at);
    starts.insert(starts.end(), ways[at].begin(), ways[at].end());
  }
  return reached;
}

}  // namespace warpcheck::executor::dry_run
