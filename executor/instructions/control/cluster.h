// The instructions of clusters that share their mnemonic with others.
#pragma once

#include "executor/decode/form.h"

namespace warpcheck::executor {

// barrier.cluster, once .cluster is taken.
void decode_cluster_barrier(Form& form);

}  // namespace warpcheck::executor
