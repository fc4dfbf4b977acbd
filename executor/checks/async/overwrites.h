// The bytes of a block's shared memory that two copies have written in no order.
//
// That does no harm until they are read: CUTLASS prefetches into a buffer that nothing reads.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "executor/checks/async/use_map.h"

namespace warpcheck::executor {

struct Race {
  SharedUse later;
  Overlap earlier;
  const Block* owner = nullptr;  // Of the memory.
  bool heard = false;            // Another lane of the later one's warp knew the earlier one to be over.
};

class Overwrites {
 public:
  // A byte keeps its older race, whose earlier copy no later use will meet.
  void add(std::span<const SharedRange> ranges, const Race& race) {
    races_.push_back(race);
    for (const SharedRange& range : ranges) {
      if (marks_.size() < range.offset + range.size) marks_.resize(range.offset + range.size);
      for (std::uint32_t& mark : marks_in(range)) mark = mark != 0 ? mark : races_.size();
    }
  }

  // Forgets those of the bytes for whose race settles(race) holds.
  template <class Settles>
  void meet(std::span<const SharedRange> ranges, const Settles& settles) {
    if (races_.empty()) return;
    std::uint32_t asked = 0;
    bool settled = false;
    for (const SharedRange& range : ranges) {
      for (std::uint32_t& mark : marks_in(range)) {
        if (mark != 0 && std::exchange(asked, mark) != mark) settled = settles(races_[mark - 1]);
        if (settled) mark = 0;
      }
    }
  }

  [[nodiscard]] const std::vector<Race>& all() const { return races_; }

 private:
  std::span<std::uint32_t> marks_in(const SharedRange& range) {
    const std::size_t first = std::min<std::size_t>(range.offset, marks_.size());
    return std::span(marks_).subspan(first, std::min<std::size_t>(range.size, marks_.size() - first));
  }

  std::vector<Race> races_;
  std::vector<std::uint32_t> marks_;  // For each byte, the number of its race, from 1.
};

}  // namespace warpcheck::executor
