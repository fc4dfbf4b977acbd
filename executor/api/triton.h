// What the driver for Triton uses of the runtime library, besides CUDA's own functions.
#pragma once

#include <string>

#include "executor/call.h"

namespace warpcheck::executor {

// Gives the handle by which CUDA's functions know the kernel.
const void* load_triton_kernel(const std::string& ptx, const std::string& name, std::uint64_t specialisation);

// Lets a whole program go on past a launch that has left its tensors. So does a card as a rule, since the
// access lands in PyTorch's pool of memory.
void pass_over_overrun();

// Makes `listener` hear of the current call, and gives the one that did until now.
Listener& exchange_listener(Listener& listener);

}  // namespace warpcheck::executor
