// The registers through which the operands of wgmma may pass.
#pragma once

#include "ptx/ir/module.h"

namespace warpcheck::ptx {

// Accumulators and fragments of A, and all that `mov` joins them to: ptxas gives those one register.
Indices fragment_registers(const Function& function);

}  // namespace warpcheck::ptx
