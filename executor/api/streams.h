// The handles of streams and events.
#pragma once

#include <driver_types.h>

#include <chrono>
#include <map>
#include <optional>

#include "executor/checks/streams/timeline.h"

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

// Work has always ended by the time it is asked about. But a program that ignores the answer has not waited,
// so the first questions about the same work are answered with "not yet".
class Polls {
 public:
  // If so, the host has waited for it.
  bool is_complete(Timeline& timeline, const StreamClock& work);

 private:
  StreamClock work_;
  int count_ = 0;
};

struct Event {
  unsigned flags = 0;
  StreamClock clock;
  Polls polls;
  std::optional<std::chrono::steady_clock::time_point> recorded;
};

class Streams {
 public:
  explicit Streams(Timeline& timeline) : timeline_(timeline) {}

  cudaStream_t create(bool blocking, int priority);
  void destroy(cudaStream_t handle);
  // The non-blocking stream of CallOptions::side_stream.
  cudaStream_t callers();

  [[nodiscard]] bool exists(cudaStream_t handle) const;
  // These report a handle that is not, or no longer, valid.
  StreamId identify(cudaStream_t handle);
  // For work that is to run on it now, which a capture may forbid.
  StreamId find(cudaStream_t handle);
  int priority(cudaStream_t handle);
  Event& find(cudaEvent_t handle);

  Polls& polls(StreamId stream) { return polls_[stream]; }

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
  std::map<StreamId, Polls> polls_;
  cudaStream_t callers_ = nullptr;
};

}  // namespace warpcheck::executor
