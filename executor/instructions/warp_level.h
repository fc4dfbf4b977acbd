// Shuffles, votes and the other operations among the lanes of a warp (§9.7.9.6, §9.7.13.8–14).
#pragma once

#include "executor/decode/form.h"

namespace warpcheck::executor {

// A step that runs `inner` once all the lanes of its last source, a mask, have come to it.
void emit_gathering(Form& form, Handler inner, std::vector<Reg> results, const std::vector<Reg>& sources,
                    std::uint32_t mode = 0);

// Orders the memory accesses of `lanes` among each other, as bar.warp.sync does.
void order_lanes(Warp& warp, const Instruction& instruction, Mask lanes);

}  // namespace warpcheck::executor
