// The metadata of a sparse product (§9.7.14.6, §9.7.15.6). A holds half of each row, and the metadata says
// which row of B each of those elements meets.
#pragma once

#include "executor/instructions/collective/tensor_core.h"
#include "executor/machine/warp/registers.h"

namespace warpcheck::executor {

struct Sparsity {
  // A holds `depth` elements of each row. `selector` chooses among the lanes that could give the metadata.
  Sparsity(const Registers& registers, Reg metadata, ptx::Type type, int depth, int selector);

  // How many selectors there are.
  static int selectors(ptx::Type type, int depth);

  TileProduct::Picks picks;
  TaintedLanes unsound_rows;  // A bit for each row.
};

}  // namespace warpcheck::executor
