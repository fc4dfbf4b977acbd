// Which of the nominal sizes a solution may have built in. Smaller cases say nothing of such code.
#pragma once

#include <cstddef>
#include <vector>

#include "engine/session.h"

namespace warpcheck::engine {

// Their places among the sizes of the session's problem.
std::vector<std::size_t> built_in_sizes(const Session& session);

}  // namespace warpcheck::engine
