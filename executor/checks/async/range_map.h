// Ranges of global memory, with the latest value for each part.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "executor/machine/observer.h"

namespace warpcheck::executor {

template <class Value>
class RangeMap {
 public:
  [[nodiscard]] bool has(const Allocation& allocation) const { return buffers_.contains(allocation.serial); }

  // visit(value, offset) for each that meets the range, and where it first does.
  template <class Visit>
  void for_each(const GlobalRange& range, const Visit& visit) {
    const auto found = buffers_.find(range.allocation->serial);
    if (found == buffers_.end()) return;
    auto& [parts, unsorted] = found->second;
    for (const Part& part : unsorted) insert(parts, part);
    unsorted.clear();
    for (auto next = parts.upper_bound(range.begin); next != parts.end() && next->second.begin < range.end;
         ++next)
      visit(next->second.value, std::max(next->second.begin, range.begin));
  }

  // It replaces the parts of others that it covers.
  void add(const GlobalRange& range, const Value& value) {
    buffers_[range.allocation->serial].unsorted.push_back({range.begin, range.end, value});
  }

 private:
  struct Part {
    std::uint64_t begin;
    std::uint64_t end;
    Value value;
  };
  using Parts = std::map<std::uint64_t, Part>;  // By their ends. No two overlap.

  // Most buffers are never asked about, so their ranges are sorted only on demand.
  struct Buffer {
    Parts parts;
    std::vector<Part> unsorted;
  };

  static void insert(Parts& parts, const Part& part) {
    auto next = parts.upper_bound(part.begin);
    if (next != parts.end() && next->second.begin < part.begin)
      parts.emplace_hint(next, part.begin, Part{next->second.begin, part.begin, next->second.value});
    while (next != parts.end() && next->first <= part.end) next = parts.erase(next);
    if (next != parts.end()) next->second.begin = std::max(next->second.begin, part.end);
    parts.emplace_hint(next, part.end, part);
  }

  std::unordered_map<std::uint64_t, Buffer> buffers_;  // By the allocation's serial.
};

}  // namespace warpcheck::executor
