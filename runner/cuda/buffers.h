// A call's inputs and outputs in the executor's memory.
#pragma once

#include <optional>
#include <vector>

#include "executor/memory/global_memory.h"
#include "runner/call.h"
#include "runner/cuda/entry_point.h"

namespace warpcheck::runner {

class Buffers {
 public:
  // Replaces the buffers of the call before, or refills them if this call repeats it.
  Placement place(const Call& call);
  // Does what a caller does once the entry point has returned: reads the outputs, and reuses the inputs.
  std::vector<Output> collect(const Call& call);
  [[nodiscard]] std::optional<executor::Site> writer_of(const ElementRef& element) const;

 private:
  executor::Allocation* provide(std::size_t slot, const Tensor& tensor, executor::Role role,
                                const executor::CallOptions& options);

  // The inputs, then the outputs. Null for an empty array, and for an input that repeats another.
  std::vector<executor::Allocation*> owned_;
  std::size_t first_output_ = 0;
};

}  // namespace warpcheck::runner
