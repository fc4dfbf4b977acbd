// What the driver for Triton uses of the runtime library, besides CUDA's own functions.
#pragma once

#include <string>

#include "executor/call.h"

namespace warpcheck::executor {

// Gives the handle by which CUDA's functions know the kernel.
const void* load_triton_kernel(const std::string& ptx, const std::string& name, std::uint64_t specialisation);

// As choose_device(), unless device code has been loaded already. Says whether it did.
bool prefer_device(int architecture);

// Makes `listener` hear of the current call, and gives the one that did until now.
Listener& exchange_listener(Listener& listener);

}  // namespace warpcheck::executor
