// Where an address of native code lies.
#pragma once

#include <optional>

#include "executor/finding.h"

namespace warpcheck::executor {

// Of the call that returns to this address. dladdr would also search all of the module's symbols, and a
// library with PyTorch's headers has tens of thousands.
std::optional<HostFrame> frame_returned_to(const void* address);

}  // namespace warpcheck::executor
