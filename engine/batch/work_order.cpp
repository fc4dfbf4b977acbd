#include "engine/batch/work_order.h"

#include <algorithm>
#include <map>

namespace warpcheck::engine {

WorkOrder::WorkOrder(const std::vector<std::string>& problems) {
  std::map<std::string, std::size_t> places;
  for (std::size_t job = 0; job < problems.size(); ++job) {
    const std::size_t place =
        problems[job].empty() ? groups_.size() : places.emplace(problems[job], groups_.size()).first->second;
    if (place == groups_.size()) groups_.emplace_back();
    groups_[place].push_back(job);
  }
}

std::optional<WorkOrder::Turn> WorkOrder::after(const std::optional<Turn>& last) {
  const std::scoped_lock lock(mutex_);
  const auto left = [&](std::size_t group) { return groups_[group].size(); };
  std::erase_if(open_, [&](std::size_t group) { return left(group) == 0; });
  if (cancelled_ || (open_.empty() && begun_ == groups_.size())) return std::nullopt;
  const std::size_t group = last && left(last->group) > 0 ? last->group
                            : begun_ < groups_.size()     ? open_.emplace_back(begun_++)
                                                          : std::ranges::max(open_, {}, left);
  const std::size_t job = groups_[group].front();
  groups_[group].pop_front();
  return Turn{job, group, left(group) > 0};
}

void WorkOrder::cancel() {
  const std::scoped_lock lock(mutex_);
  cancelled_ = true;
}

}  // namespace warpcheck::engine
