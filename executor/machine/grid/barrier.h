// One of a block's sixteen barriers (§9.7.13.1).
#pragma once

#include <optional>
#include <vector>

#include "executor/machine/warp/paths.h"

namespace warpcheck::executor {

class Block;

struct Arrival {
  std::uint32_t expected = 0;  // Threads; 0 for all.
  bool waits = true;
  bool aligned = true;  // As __syncthreads() is: all threads must come to the same one.
  Mask votes = 0;       // For bar.red.
  bool tainted_votes = false;
};

// What bar.red reduces.
struct Votes {
  std::uint32_t threads = 0;
  std::uint32_t votes = 0;
  bool tainted = false;
};

class Barrier {
 public:
  // For a new block.
  void reset();

  // When the barrier opens, a waiting instruction's `inner` handler runs, if it has one, and may read
  // tally().
  void arrive(Warp& warp, const Instruction& instruction, Mask lanes, const Arrival& arrival);
  // Opens the barrier if it has all the threads that it still can get.
  void try_open(Block& block);
  // The warp has passed a wait of any kind.
  void note_wait(const Warp& warp);

  [[nodiscard]] const Votes& tally() const { return tally_; }
  // Why the threads that wait here, if any do, can never go on.
  [[nodiscard]] std::optional<Finding> describe_deadlock(const Block& block) const;

 private:
  struct Waiter {
    Warp* warp;
    Path path;

    [[nodiscard]] Site site() const;
  };

  // A phase that some of its warps joined twice, by bar.arrive and then bar.sync.
  struct DoubledPhase {
    Mask warps;  // Those, and any that has since waited for something, and so may know that it is over.
    std::uint32_t expected;
    Waiter second_arrival;
  };

  void start_phase();
  void note_doubled_phase(const Block& block);
  void check_same_place(const Waiter& waiter) const;
  void warn_of_exits(Block& block) const;

  std::vector<Waiter> waiters_;
  PerLane<Mask> arrived_{};  // By warp.
  PerLane<Mask> waited_{};
  const Instruction* last_ = nullptr;
  std::uint32_t expected_ = 0;
  bool aligned_ = false;
  Votes tally_;
  std::optional<Waiter> repeater_;  // The last that waited where it had arrived.
  std::optional<DoubledPhase> doubled_;
};

}  // namespace warpcheck::executor
