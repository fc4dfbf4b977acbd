// Times a call on a GPU.
#pragma once

#include <functional>

#include "runner/call.h"
#include "runner/gpu/device.h"

namespace warpcheck::runner::gpu {

// `call` queues its work for the null stream, and says whether it could. Each time is taken after a warm-up,
// and with a cold cache. There are none if a call fails. Throws NoRoom.
Timing time_calls(Device& device, std::uint32_t count, const std::function<bool()>& call);

}  // namespace warpcheck::runner::gpu
