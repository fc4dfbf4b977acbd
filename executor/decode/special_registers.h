// The special registers whose values stay the same while a thread lives (§10).
#pragma once

#include <optional>
#include <string_view>

#include "executor/decode/draft.h"

namespace warpcheck::executor {

std::optional<Reg> special_register(Draft& draft, std::string_view name, Width width);

}  // namespace warpcheck::executor
