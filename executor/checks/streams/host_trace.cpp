#include "executor/checks/streams/host_trace.h"

#include <execinfo.h>

#include "executor/memory/host_frame.h"

namespace warpcheck::executor {

HostTrace HostTrace::here() {
  HostTrace trace;
  trace.count_ = backtrace(trace.returns_.data(), static_cast<int>(trace.returns_.size()));
  return trace;
}

std::vector<HostFrame> HostTrace::frames() const {
  std::vector<HostFrame> all;
  for (int n = 0; n < count_; ++n) {
    if (std::optional<HostFrame> frame = frame_returned_to(returns_[n])) all.push_back(std::move(*frame));
  }
  return all;
}

}  // namespace warpcheck::executor
