// Says what is missing between two uses of memory, once for each pair of source positions.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "executor/checks/async/use_map.h"

namespace warpcheck::executor {

class AsyncReports {
 public:
  // `offset` is in the shared memory of `owner`.
  void unordered(const SharedUse& later, const SharedUse& earlier, const Block& owner, std::uint32_t offset);
  // The same, where another lane's wait or arrival would do after a __syncwarp(). It is held back, in case a
  // whole warp races there too.
  void lanes_apart(const SharedUse& later, const SharedUse& earlier, const Block& owner,
                   std::uint32_t offset);
  void unfenced(const SharedUse& later, const SharedUse& write, const Block& owner, std::uint32_t offset);
  void before_init(const SharedUse& use, const SharedUse& init, const Block& owner);
  void under_store(const SharedUse& use, const SharedUse& store, const Allocation& allocation,
                   std::uint64_t offset);
  void under_load(const SharedUse& write, const SharedUse& load, const Allocation& allocation,
                  std::uint64_t offset);
  void after_end(const SharedUse& use, const SharedUse& end);
  void skipped_phase(const SharedUse& wait, const SharedUse& arrival);
  void missed_phase(const SharedUse& wait, const SharedUse& arrival, Severity severity);
  void late_bytes(const SharedUse& expectation, const SharedUse& arrival);
  // A read of what nothing has written follows a wait that passed at once. It is held back, to explain a
  // hang.
  void first_parity(const SharedUse& wait, const SharedUse& read);
  void before_start(const SharedUse& use);
  void after_exit(const SharedUse& use, const Block& owner);

  // Reports what is still held back.
  void flush(const Launch& launch);
  void clear() { reported_.clear(); }

 private:
  enum class Cause : std::uint8_t {
    unordered,
    lanes_apart,
    unfenced,
    under_store,
    under_load,
    before_init,
    after_end,
    skipped_phase,
    missed_phase,
    missed_phase_idly,
    late_bytes,
    before_start,
    after_exit
  };

  using Key = std::tuple<const Program*, std::uint32_t, std::uint32_t, Cause>;

  static Key key_of(Cause cause, const SharedUse& use, const SharedUse& other);
  static Key key_of_race(Cause cause, const SharedUse& later, const SharedUse& earlier);
  bool is_new(Cause cause, const SharedUse& use, const SharedUse& other);

  std::set<Key> reported_;
  std::map<Key, Finding> held_back_;  // By the race that would replace each.
  std::optional<Finding> cause_of_hang_;
};

}  // namespace warpcheck::executor
