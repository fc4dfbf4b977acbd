// Reads an output back from device memory, as the pieces that the harness judges.
#pragma once

#include <vector>

#include "executor/call.h"
#include "executor/memory/storage.h"
#include "runner/call.h"

namespace warpcheck::runner {

// The storage of an output, on whichever device.
class OutputBytes {
 public:
  virtual void read(std::uint64_t offset, std::span<std::byte> data,
                    std::span<executor::ByteState> states) const = 0;
  // For an output that is too large to read whole.
  [[nodiscard]] virtual std::vector<executor::ByteRange> worth_reading() const = 0;

 protected:
  ~OutputBytes() = default;
};

// `view` gives the type, shape, strides and offset of the output inside `storage`.
std::vector<Piece> collect_pieces(const OutputBytes& storage, const Tensor& view,
                                  const executor::CallOptions& options);
std::vector<Piece> collect_pieces(const executor::Storage& storage, const Tensor& view,
                                  const executor::CallOptions& options);

}  // namespace warpcheck::runner
