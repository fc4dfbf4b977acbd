// What other instructions use of those on barrier objects.
#pragma once

#include "executor/decode/form.h"

namespace warpcheck::executor {

// `count` arrivals of each thread at the object that the first operand names.
void decode_counted_arrival(Form& form, std::uint32_t count);

}  // namespace warpcheck::executor
