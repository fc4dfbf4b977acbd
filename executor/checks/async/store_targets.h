// The global memory that a cluster's bulk stores write, with the latest store for each part.
#pragma once

#include <map>

#include "executor/checks/async/use_map.h"

namespace warpcheck::executor {

class StoreTargets {
 public:
  [[nodiscard]] bool empty() const { return stores_.empty(); }

  // visit(store, offset) for each that meets the range, and where it first does.
  template <class Visit>
  void for_each(const GlobalRange& range, const Visit& visit) const {
    for (auto store = first_after(range); meets(store, range); ++store)
      visit(store->second.use, std::max(store->second.begin, range.begin));
  }

  // It replaces the parts of others that it covers.
  void add(const GlobalRange& range, const SharedUse& use) {
    const std::uint64_t serial = range.allocation->serial;
    auto next = first_after(range);
    if (meets(next, range) && next->second.begin < range.begin)
      stores_.emplace_hint(next, std::pair(serial, range.begin), next->second);
    while (meets(next, range) && next->first.second <= range.end) next = stores_.erase(next);
    if (meets(next, range)) stores_.at(next->first).begin = range.end;
    stores_.emplace_hint(next, std::pair(serial, range.end), Store{range.begin, use});
  }

 private:
  struct Store {
    std::uint64_t begin;
    SharedUse use;
  };
  // By the allocation's serial and the range's end. No two overlap.
  using Stores = std::map<std::pair<std::uint64_t, std::uint64_t>, Store>;

  [[nodiscard]] Stores::const_iterator first_after(const GlobalRange& range) const {
    return stores_.upper_bound({range.allocation->serial, range.begin});
  }
  [[nodiscard]] bool meets(Stores::const_iterator store, const GlobalRange& range) const {
    return store != stores_.end() && store->first.first == range.allocation->serial &&
           store->second.begin < range.end;
  }

  Stores stores_;
};

}  // namespace warpcheck::executor
