#include "executor/api/streams.h"

#include <algorithm>

#include "executor/api/device.h"

namespace warpcheck::executor {
namespace {

[[noreturn]] void reject_handle(const std::string& what) {
  Device::instance().fail(cudaErrorInvalidResourceHandle,
                          {.kind = Kind::stream,
                           .message = "use of " + what + " that was destroyed, or never created",
                           .variant = "invalid handle"});
}

}  // namespace

bool Polls::is_complete(Timeline& timeline, const StreamClock& work) {
  constexpr int denials = 3;
  if (std::exchange(work_, work) != work) count_ = 0;
  if (!timeline.known_to_host(work) && count_++ < denials) return false;
  timeline.host_waits(work);
  return true;
}

cudaStream_t Streams::create(bool blocking, int priority) {
  return streams_.emplace(next_handle<cudaStream_t>(), Stream{timeline_.create_stream(blocking), priority})
      .first->first;
}

void Streams::destroy(cudaStream_t handle) {
  if (streams_.erase(handle) == 0) reject_handle("a stream");
}

cudaStream_t Streams::callers() {
  if (!streams_.contains(callers_)) callers_ = create(false, 0);
  return callers_;
}

bool Streams::exists(cudaStream_t handle) const {
  return handle == nullptr || handle == cudaStreamLegacy || handle == cudaStreamPerThread ||
         streams_.contains(handle);
}

StreamId Streams::find(cudaStream_t handle) {
  const StreamId stream = identify(handle);
  Device::instance().graphs.check_uncaptured(stream);
  return stream;
}

StreamId Streams::identify(cudaStream_t handle) {
  if (handle == cudaStreamPerThread || (handle == nullptr && PerThreadDefault::active)) {
    thread_local const StreamId own = timeline_.create_stream(true);
    return own;
  }
  if (handle == nullptr || handle == cudaStreamLegacy) return null_stream;
  const auto found = streams_.find(handle);
  if (found == streams_.end()) reject_handle("a stream");
  return found->second.id;
}

int Streams::priority(cudaStream_t handle) {
  identify(handle);
  return streams_.contains(handle) ? streams_.at(handle).priority : 0;
}

cudaEvent_t Streams::create_event(unsigned flags) {
  return events_.emplace(next_handle<cudaEvent_t>(), Event{flags}).first->first;
}

Event& Streams::find(cudaEvent_t handle) {
  const auto found = events_.find(handle);
  if (found == events_.end()) reject_handle("an event");
  return found->second;
}

void Streams::destroy(cudaEvent_t handle) {
  if (events_.erase(handle) == 0) reject_handle("an event");
}

}  // namespace warpcheck::executor

using namespace warpcheck::executor;

namespace {

constexpr int highest_priority = -5;

}  // namespace

cudaError_t cudaDeviceSynchronize() {
  return run_work([](Device& device) {
    device.graphs.check_wait({});
    device.synchronise();
  });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  if (least != nullptr) *least = 0;
  if (greatest != nullptr) *greatest = highest_priority;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return answer(stream, [&](Device& device) {
    require(flags == cudaStreamDefault || flags == cudaStreamNonBlocking);
    return device.streams.create(flags == cudaStreamDefault, std::clamp(priority, highest_priority, 0));
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return cudaStreamCreateWithPriority(stream, flags, 0);
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return run_api([&](Device& device) { device.streams.destroy(stream); });
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return answer(flags, [&](Device& device) {
    return Timeline::is_blocking(device.streams.identify(stream)) ? cudaStreamDefault : cudaStreamNonBlocking;
  });
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return answer(priority, [&](Device& device) { return device.streams.priority(stream); });
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return answer(id, [&](Device& device) { return device.streams.identify(stream); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return run_work([&](Device& device) {
    device.graphs.check_wait(device.streams.identify(stream));
    device.timeline.host_waits(device.timeline.backlog(device.streams.find(stream)));
  });
}

cudaError_t cudaStreamQuery(cudaStream_t handle) {
  return run_work([&](Device& device) {
    device.graphs.check_wait(device.streams.identify(handle));
    const StreamId stream = device.streams.find(handle);
    require(device.streams.polls(stream).is_complete(device.timeline, device.timeline.backlog(stream)),
            cudaErrorNotReady);
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  return run_work([&](Device& device) {
    if (device.graphs.capture_wait(stream, event)) return;
    device.timeline.stream_waits(device.streams.find(stream), device.streams.find(event).clock);
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return run_work([&](Device& device) {
    require(function != nullptr);
    queue_or_capture(device, stream, [=](Device& own, cudaStream_t on) {
      own.host_functions.add([=] { function(data); }, own.timeline.queue(own.streams.find(on)));
    });
  });
}

// Unlike a host function, it also runs after an error.
cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data, unsigned) {
  return run_api([&](Device& device) {
    require(callback != nullptr);
    device.host_functions.add([=, status = device.sticky_error] { callback(stream, status, data); },
                              device.timeline.queue(device.streams.find(stream)));
    device.check_health();
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return answer(event, [&](Device& device) { return device.streams.create_event(flags); });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, cudaEventDefault); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return run_api([&](Device& device) { device.streams.destroy(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t handle, cudaStream_t stream) {
  return run_work([&](Device& device) {
    Event& event = device.streams.find(handle);
    if (device.graphs.capture_record(handle, stream)) return;
    event.clock = device.timeline.mark(device.streams.find(stream));
    event.recorded = std::chrono::steady_clock::now();
  });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  // An external event would be a step of the graph that the host can wait for.
  const cudaError_t error =
      flags != 0 ? run_work([&](Device& device) { device.streams.find(stream); }) : cudaSuccess;
  return error != cudaSuccess ? error : cudaEventRecord(event, stream);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return run_work([&](Device& device) { device.timeline.host_waits(device.streams.find(event).clock); });
}

static void require_complete(Device& device, cudaEvent_t handle) {
  Event& event = device.streams.find(handle);
  require(event.polls.is_complete(device.timeline, event.clock), cudaErrorNotReady);
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return run_work([&](Device& device) { require_complete(device, event); });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return answer(milliseconds, [&](Device& device) {
    const auto time_of = [&](cudaEvent_t handle) {
      const Event& event = device.streams.find(handle);
      require(event.recorded && (event.flags & cudaEventDisableTiming) == 0, cudaErrorInvalidResourceHandle);
      return *event.recorded;
    };
    const std::chrono::duration<float, std::milli> elapsed = time_of(end) - time_of(start);
    require_complete(device, end);
    return elapsed.count();
  });
}

extern "C" cudaError_t cudaEventElapsedTime_v2(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return cudaEventElapsedTime(milliseconds, start, end);
}
