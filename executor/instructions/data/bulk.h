// The decoders of bulk copies, tensor maps and stores that signal a barrier object.
#pragma once

#include "executor/decode/form.h"

namespace warpcheck::executor {

// cp.async.bulk and cp.reduce.async.bulk, once .async and .bulk are taken.
void decode_bulk(Form& form);
// st.async and red.async, once .async is taken.
void decode_remote_store(Form& form);

void decode_tensormap(Form& form);
// fence.proxy.tensormap::generic, once those two are taken.
void decode_tensormap_fence(Form& form);

}  // namespace warpcheck::executor
