// What an atomic or a bulk reduction does to one value.
#pragma once

#include "executor/decode/form.h"

namespace warpcheck::executor {

enum class Change : std::uint8_t {
  add,
  least,
  greatest,
  increment,
  decrement,
  bit_and,
  bit_or,
  bit_xor,
  exchange,
  swap_if
};

Change take_change(Form& form);

// `old` and `operand` hold no bits beyond their type. `flushes` is for the subnormals of a float32 sum.
std::uint64_t changed(Change change, ptx::Type type, std::uint64_t old, std::uint64_t operand, bool flushes);

}  // namespace warpcheck::executor
