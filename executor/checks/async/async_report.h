// Says what is missing between two uses of memory, once for each pair of source positions.
#pragma once

#include <set>
#include <tuple>

#include "executor/checks/async/use_map.h"

namespace warpcheck::executor {

class AsyncReports {
 public:
  // `offset` is in the shared memory of `owner`.
  void unordered(const SharedUse& later, const SharedUse& earlier, const Block& owner, std::uint32_t offset);
  void unfenced(const SharedUse& later, const SharedUse& write, const Block& owner, std::uint32_t offset);
  void before_init(const SharedUse& use, const SharedUse& init, const Block& owner);
  void under_store(const SharedUse& use, const SharedUse& store, const Allocation& allocation,
                   std::uint64_t offset);
  void after_end(const SharedUse& use, const SharedUse& end);
  void skipped_phase(const SharedUse& wait, const SharedUse& arrival);
  void before_start(const SharedUse& use);
  void after_exit(const SharedUse& use, const Block& owner);

  void clear() { reported_.clear(); }

 private:
  enum class Cause : std::uint8_t {
    unordered,
    unfenced,
    under_store,
    before_init,
    after_end,
    skipped_phase,
    before_start,
    after_exit
  };

  bool is_new(Cause cause, const SharedUse& use, const SharedUse& other);

  std::set<std::tuple<const Program*, std::uint32_t, std::uint32_t, Cause>> reported_;
};

}  // namespace warpcheck::executor
