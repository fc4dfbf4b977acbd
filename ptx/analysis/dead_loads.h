// Finds loads whose values a warp never uses, since all that would use them is guarded by the thread's index.
#pragma once

#include "ptx/ir/module.h"

namespace warpcheck::ptx {

// Whether the kernel has loads at this entry of Module::locations, and no store, atomic or branch of the warp
// depends on any. The block must have one dimension.
bool are_dead_loads(const Function& kernel, std::uint32_t location, std::uint32_t warp);

}  // namespace warpcheck::ptx
