// Tells the tests of a barrier object that a thread repeats until they pass from those that only peek.
#pragma once

#include <unordered_map>

#include "executor/machine/program.h"

namespace warpcheck::executor {

class BlockingWaits {
 public:
  // A first try counts too, if a branch on its answer leads to a loop of tests.
  bool blocks(const Program& program, const Instruction& test);
  void clear() { known_.clear(); }

 private:
  std::unordered_map<const Instruction*, bool> known_;
};

}  // namespace warpcheck::executor
