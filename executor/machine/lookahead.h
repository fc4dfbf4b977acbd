// Runs the next blocks of a launch on several cores, ahead of their turn.
//
// Meanwhile global memory is only read: each block's traffic goes to a journal, which the launch replays in
// the block's turn. A block that has a finding, or whose turn matters, is left to run again in the usual way.
// So the findings and the results are those of one core.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "executor/machine/journal.h"

namespace warpcheck::executor {

// Ends a block that runs ahead.
struct TurnNeeded {};

class Lookahead {
 public:
  struct Outcome {
    Journal journal;
    std::uint64_t cost = 0;
    bool order_matters = false;
    bool finished = false;
  };

  // The number of threads on which the launch's blocks may run.
  static unsigned threads_for(const Launch& launch);

  Lookahead(Launch& launch, unsigned threads);
  ~Lookahead();

  // The outcomes of the first blocks of `ids`: at least one, and as many as there is memory for.
  std::span<const Outcome> run(std::span<const std::uint64_t> ids);

 private:
  class Scout;

  std::vector<std::unique_ptr<Scout>> scouts_;
  std::vector<Outcome> outcomes_;
};

}  // namespace warpcheck::executor
