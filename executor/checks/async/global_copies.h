// The global memory that a cluster's bulk copies read and write, for as long as each may be pending.
#pragma once

#include "executor/checks/async/async_report.h"
#include "executor/checks/async/clock.h"
#include "executor/checks/async/range_map.h"

namespace warpcheck::executor {

class GlobalCopies {
 public:
  explicit GlobalCopies(AsyncReports& reports) : reports_(reports) {}

  // A copy's reads are heard of before its use of shared memory, and that once for each block.
  void add_source(const GlobalRange& range) { sources_.push_back(range); }
  void start(const AsyncAccess& access, SharedUse use, const Clock& clock);
  // For a plain access, or a copy's read. `clock` is that of the use's lanes.
  void check(const Access& access, const SharedUse& use, const Clock& clock);

 private:
  using Load =
      std::shared_ptr<std::vector<SharedUse>>;  // Its write to each block. Any shows that it has read.

  void add_load(const SharedUse& write, std::uint32_t rank);
  void check(const GlobalRange& range, const SharedUse& use, const Clock& clock);

  AsyncReports& reports_;
  RangeMap<SharedUse> stores_;
  RangeMap<Load> loads_;
  std::vector<GlobalRange> sources_;  // Of the copy that is starting.
  Load load_;                         // The latest,
  std::uint32_t load_rank_ = 0;       // and the last block that it has written.
};

}  // namespace warpcheck::executor
