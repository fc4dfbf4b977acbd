// The one simulated device, and the frame around each function of the CUDA runtime API.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <mutex>
#include <utility>

#include "executor/api/allocations.h"
#include "executor/api/backlog.h"
#include "executor/api/graphs.h"
#include "executor/api/host_functions.h"
#include "executor/api/modules.h"
#include "executor/api/streams.h"
#include "executor/checks/async/async_order.h"
#include "executor/checks/coverage/device_coverage.h"
#include "executor/checks/data/host_memory.h"
#include "executor/checks/data/inputs.h"
#include "executor/checks/data/poison.h"
#include "executor/checks/data/unwritten_host.h"
#include "executor/checks/data/writers.h"
#include "executor/checks/races/races.h"
#include "executor/checks/streams/cached_blocks.h"
#include "executor/checks/streams/in_flight.h"
#include "executor/checks/streams/stream_order.h"
#include "executor/sampling/sampler.h"
#include "executor/sampling/work_limit.h"

namespace warpcheck::executor {

// Ends a function of the API with this result.
struct ApiError {
  cudaError_t code;
};

inline void require(bool condition, cudaError_t code = cudaErrorInvalidValue) {
  if (!condition) throw ApiError{code};
}

class Device {
 public:
  // It is never destroyed: the user's static destructors may call it.
  static Device& instance();

  void begin_call(const CallOptions& options, Listener& listener);
  CallStatistics end_call();

  // Reports at the host code that called the API, and throws.
  [[noreturn]] void fail(cudaError_t code, Finding finding) const;
  [[noreturn]] void lack(const std::string& what);

  // The host waits for all work.
  void synchronise();
  // Throws the error that a failed launch left behind. A whole program is told of it once, and goes on.
  void check_health();

  // The calling thread's.
  [[nodiscard]] cudaError_t& last_error() const;

  std::recursive_mutex mutex;
  Machine machine;
  CallStatistics statistics;
  cudaError_t sticky_error = cudaSuccess;
  Timeline timeline;
  Streams streams{timeline};
  Graphs graphs{*this};
  Modules modules{*this};
  Allocations allocations{*this};
  HostFunctions host_functions;

  Races races{timeline};
  AsyncOrder async_order;
  StreamOrder stream_order{machine, timeline};
  InFlight in_flight{machine, timeline, stream_order};
  CachedBlocks cached_blocks{machine, timeline, stream_order};
  UnwrittenHost unwritten_host;
  InputCheck inputs;
  PoisonedStores poisoned_stores{machine};
  HostMemory host_memory;
  Sampler sampler;
  WorkLimit work_limit;
  Writers writers;
  DeviceCoverage coverage;

 private:
  Device();
  void choose_observers();

  Backlog backlog_;
  std::uint64_t calls_ = 0;
};

// Holds the device's lock, and opens all host memory to our own code.
class HostPause {
 public:
  explicit HostPause(Device& device) : device_(device), lock_(device.mutex) { device.in_flight.pause(); }
  ~HostPause() { device_.in_flight.resume(); }
  HostPause(const HostPause&) = delete;
  HostPause& operator=(const HostPause&) = delete;

 private:
  page_guard::SharedPages opened_;
  Device& device_;
  std::lock_guard<std::recursive_mutex> lock_;
};

cudaError_t run_api_function(const std::function<void(Device&)>& body);

// Runs `body` under the device's lock, and turns what it throws into the thread's last error. Nothing is
// freed on the way out, since the heap may by then have protected pages.
template <class Body>
cudaError_t run_api(const Body& body) {
  return run_api_function(std::cref(body));
}

// The same for a function that fails once a launch has.
template <class Body>
cudaError_t run_work(const Body& body) {
  return run_api([&](Device& device) {
    device.check_health();
    body(device);
  });
}

// Calls work(device, stream) now, or at each launch of the graph for which the stream is being captured.
template <class Work>
void queue_or_capture(Device& device, cudaStream_t stream, const Work& work) {
  if (!device.graphs.capture(stream, work)) work(device, stream);
}

// Stores what `compute` returns.
template <class T, class Compute>
cudaError_t answer(T* result, const Compute& compute) {
  return run_api([&](Device& device) {
    require(result != nullptr);
    *result = compute(device);
  });
}

template <class T, class Value>
cudaError_t answer_with(T* result, Value value) {
  return answer(result, [&](Device&) { return static_cast<T>(value); });
}

}  // namespace warpcheck::executor
