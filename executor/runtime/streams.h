// The handles of streams and events.
#pragma once

#include <driver_types.h>

#include <chrono>
#include <map>
#include <optional>

#include "executor/checks/timeline.h"

namespace warpcheck::executor {

// While it lives, the calling thread's null handle means that thread's own default stream.
class PerThreadDefault {
 public:
  PerThreadDefault() { active = true; }
  ~PerThreadDefault() { active = false; }
  PerThreadDefault(const PerThreadDefault&) = delete;
  PerThreadDefault& operator=(const PerThreadDefault&) = delete;

  static inline thread_local bool active = false;
};

struct Event {
  unsigned flags = 0;
  VectorClock clock;
  std::optional<std::chrono::steady_clock::time_point> recorded;
};

class Streams {
 public:
  explicit Streams(Timeline& timeline) : timeline_(timeline) {}

  cudaStream_t create(bool blocking, int priority);
  void destroy(cudaStream_t handle);
  // The non-blocking stream of CallOptions::side_stream.
  cudaStream_t callers();

  // These report a handle that is not, or no longer, valid.
  StreamId find(cudaStream_t handle);
  int priority(cudaStream_t handle);
  Event& find(cudaEvent_t handle);

  cudaEvent_t create_event(unsigned flags);
  void destroy(cudaEvent_t handle);

 private:
  struct Stream {
    StreamId id;
    int priority;
  };

  template <class Handle>
  Handle next_handle() {
    return reinterpret_cast<Handle>(handles_ += 16);
  }

  Timeline& timeline_;
  std::uintptr_t handles_ = 0x1000;
  std::map<cudaStream_t, Stream> streams_;
  std::map<cudaEvent_t, Event> events_;
  cudaStream_t callers_ = nullptr;
};

}  // namespace warpcheck::executor
