// What the user's code launches on a GPU during one call, and what the device's errors say of it.
#pragma once

#include <mutex>
#include <optional>

#include "executor/call.h"
#include "runner/gpu/device.h"

namespace warpcheck::runner::gpu {

class Launches final : public LaunchObserver {
 public:
  // `stream` is the caller's. Launches that fail go to the listener at once.
  Launches(Device& device, Stream stream, executor::Listener& listener)
      : device_(device), stream_(stream), listener_(listener) {}

  void on_launch(const Launch& launch) override { add(launch, {}); }
  // `lines` are those of a script that launched it.
  void add(const Launch& launch, const std::vector<executor::SourceLine>& lines);

  [[nodiscard]] const executor::CallStatistics& statistics() const { return statistics_; }
  [[nodiscard]] bool any_failed() const { return any_failed_; }
  // Of the last launch. A GPU tells no more of where something happened.
  [[nodiscard]] const executor::Site& site() const { return site_; }

  // These two are for when the device is idle.
  // None if the error is no fault of device code.
  [[nodiscard]] std::optional<executor::Finding> explain(Error error) const;
  // Whether the call's kernels were over before its inputs arrived.
  [[nodiscard]] bool ran_early() const;

 private:
  Device& device_;
  Stream stream_;
  executor::Listener& listener_;
  std::mutex mutex_;
  executor::CallStatistics statistics_;
  executor::Site site_;
  bool any_failed_ = false;
  bool on_callers_stream_ = false;
};

}  // namespace warpcheck::runner::gpu
