// On a card, bits 24 to 27 of an address in shared memory are the rank of its block in the cluster. FlashMLA
// flips one to reach its neighbour, where the ISA has mapa. The executor's addresses have no such bits.
#pragma once

#include "ptx/ir/module.h"

namespace warpcheck::ptx {

// An `and`, `or` or `xor` that changes only those bits of such an address becomes a mapa.and, mapa.or or
// mapa.xor, which no text of PTX has. Its last operand is combined with the rank.
void map_rank_bits(Function& function, const Module& module);

}  // namespace warpcheck::ptx
