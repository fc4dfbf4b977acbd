// Arithmetic on the halves or bytes of a word: dot products and the SIMD video instructions (§9.7.18.2).
#pragma once

#include "executor/decode/form.h"

namespace warpcheck::executor {

// add, min or max of type u16x2 or s16x2.
void decode_on_halves(Form& form, ptx::Type type);

}  // namespace warpcheck::executor
