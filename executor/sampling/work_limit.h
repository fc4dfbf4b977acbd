// Holds a whole program to CallOptions::work, which is then the most that it may cost. It samples nothing: a
// launch that does not fit is stopped as a limitation, as soon as its first blocks show that.
#pragma once

#include "executor/machine/grid/launch.h"

namespace warpcheck::executor {

class WorkLimit final : public Observer {
 public:
  void on_call() override { spent = 0; }
  void on_block_start(Block& block) override;
  void on_block_end(Block& block, bool finished) override;
  void on_launch_end(Launch& launch) override { spent += static_cast<double>(launch.cost); }

  double spent = 0;  // A framework adds the cost of its own operations.
};

}  // namespace warpcheck::executor
