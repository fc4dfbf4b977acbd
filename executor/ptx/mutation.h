// Small faults that can be planted in a module, to measure what the checks would catch.
#pragma once

#include "executor/ptx/syntax.h"

namespace warpcheck::executor::ptx {

struct Mutation {
  std::string_view kind;  // "flipped comparison".
  std::string change;     // "setp.lt.s32 becomes setp.ge.s32".
  std::uint32_t function = 0;
  std::uint32_t statement = 0;
  std::vector<Statement> replacement;
};

// In the order of the text.
std::vector<Mutation> mutations(const Module& module);
Module mutated(Module module, const Mutation& mutation);

}  // namespace warpcheck::executor::ptx
