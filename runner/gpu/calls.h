// Takes a worker's calls through a GPU: places their arguments, and finds what went wrong once they return.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "runner/gpu/allocator.h"
#include "runner/gpu/arguments.h"
#include "runner/gpu/launches.h"
#include "runner/worker/session.h"

namespace warpcheck::runner::gpu {

// Starts CUDA, so it belongs in a child of the session. Throws LoadError.
Device& open_device(const std::filesystem::path& device_library);

class Calls {
 public:
  Calls(Session& session, Device& device, Interface interface)
      : session_(session), device_(device), arguments_(device, interface), allocator_(device) {}

  // The user's code runs from here on. None if the call could not start, and has been ended.
  std::optional<Placement> begin(const Call& call);
  // Those that begin() allocated.
  [[nodiscard]] std::vector<Result> outputs() const { return arguments_.outputs(*call_); }
  // For Call::timings, in place of the user's code; see time_calls.
  Timing time(const std::function<bool()>& call);
  // `outcome` is how the user's code returned, and a fault on the device overrides it. Each of its outputs
  // that has a type gets its pieces from the result of the same index.
  void end(Outcome outcome, const std::vector<Result>& results = {});

  // The device does not see a launch through CUDA's driver, so its maker tells of it.
  void add_launch(const Launch& launch, const executor::SourceLine& line) {
    if (launches_ && call_->timings == 0) launches_->add(launch, {line});
  }

  Allocator& allocator() { return allocator_; }

 private:
  [[nodiscard]] Outcome no_room() const;
  [[nodiscard]] Outcome failure(Error error) const;
  [[nodiscard]] std::optional<executor::Finding> check_order(const std::vector<Summary>& in_order,
                                                             const std::vector<Summary>& at_last) const;
  void examine(Outcome& outcome, const std::vector<Result>& results, const std::vector<Summary>& in_order);

  Session& session_;
  Device& device_;
  Arguments arguments_;
  Allocator allocator_;
  const Call* call_ = nullptr;
  std::optional<Launches> launches_;
  bool out_of_room_ = false;
  bool is_first_ = true;
};

}  // namespace warpcheck::runner::gpu
