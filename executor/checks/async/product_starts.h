// When each warp of a block started each of its products. A wgmma is the work of four warps, and on an H200
// no wait for it ends before all have started it. CUTLASS therefore lets one thread release a stage that its
// whole warpgroup has read with plain loads.
#pragma once

#include <vector>

#include "executor/machine/observer.h"
#include "executor/machine/warp/warp.h"

namespace warpcheck::executor {

class ProductStarts {
 public:
  void add(const AsyncAccess& product, std::uint32_t time) {
    if (product.warp.index >= warps_.size()) warps_.resize(product.warp.index + 1);
    warps_[product.warp.index].queue = product.ticket.queue;
    warps_[product.warp.index].times.resize(product.ticket.number + 1, time);
  }

  // visit(index of a warp, time) for the last product that a Sync::Kind::group_wait covers, if any.
  template <class Visit>
  void for_each(const Sync& wait, const Visit& visit) const {
    for (std::uint32_t index = 0; index < warps_.size(); ++index) {
      const auto& [queue, times] = warps_[index];
      if (queue == wait.barrier && wait.count - 1 < times.size()) visit(index, times[wait.count - 1]);
    }
  }

 private:
  struct Starts {
    const void* queue = nullptr;
    std::vector<std::uint32_t> times;
  };

  std::vector<Starts> warps_;
};

}  // namespace warpcheck::executor
