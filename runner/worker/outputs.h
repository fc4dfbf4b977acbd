// Reads an output back from device memory, as the pieces that the harness judges.
#pragma once

#include <vector>

#include "executor/call.h"
#include "executor/memory/storage.h"
#include "runner/call.h"

namespace warpcheck::runner {

// `view` gives the type, shape, strides and offset of the output inside `storage`.
std::vector<Piece> collect_pieces(const executor::Storage& storage, const Tensor& view,
                                  const executor::CallOptions& options);

}  // namespace warpcheck::runner
