// A register of 128 bits is a pair of 64, on a card as in the executor.
#pragma once

#include "ptx/ir/module.h"

namespace warpcheck::ptx {

// Each operand that names such a register becomes the list of its halves, the lower first.
void split_into_pairs(Function& function);

}  // namespace warpcheck::ptx
