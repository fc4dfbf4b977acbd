// What the driver's copies and memsets need beyond the runtime's functions.
#pragma once

#include <driver_types.h>

#include <cstddef>
#include <optional>
#include <vector>

namespace warpcheck::executor {

// A memset of `count` times these bytes. A synchronous one has no stream.
cudaError_t fill_with_pattern(const char* function, void* to, std::vector<std::byte> pattern,
                              std::size_t count, std::optional<cudaStream_t> stream);

}  // namespace warpcheck::executor
