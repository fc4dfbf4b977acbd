// setmaxnreg, by which a block's warps pass registers to each other (§9.7.19.5).
#pragma once

#include "executor/decode/form.h"

namespace warpcheck::executor {

void decode_register_limit(Form& form);

}  // namespace warpcheck::executor
