// The order among the work on streams. Work runs when it is queued; this says what a GPU would have promised.
#pragma once

#include <cstdint>
#include <map>

namespace warpcheck::executor {

using StreamId = std::uint64_t;
inline constexpr StreamId null_stream = 0;

// One piece of work.
struct Epoch {
  StreamId stream = null_stream;
  std::uint64_t tick = 0;  // Rises with all work, on whichever stream.
};

// The latest tick of each stream that is known to be complete.
using VectorClock = std::map<StreamId, std::uint64_t>;

class Timeline {
 public:
  // A blocking stream takes turns with the null stream.
  StreamId create_stream(bool blocking) { return (++streams_ << 1) | (blocking ? 0 : 1); }
  static bool is_blocking(StreamId stream) { return (stream & 1) == 0; }

  // Makes new work on the stream the current work, and returns all that is complete once it is.
  const VectorClock& queue(StreamId stream);
  void stream_waits(StreamId stream, const VectorClock& clock);
  void host_waits(const VectorClock& clock);
  void host_waits_for_all();

  [[nodiscard]] Epoch current() const { return current_; }
  [[nodiscard]] bool precedes_current(Epoch earlier) const;
  [[nodiscard]] bool known_to_host(Epoch epoch) const;

 private:
  std::uint64_t streams_ = 0;
  std::uint64_t settled_ = 0;  // The host has waited for all work up to this tick.
  Epoch current_;
  VectorClock host_;
  VectorClock blocking_;  // Of all blocking streams together.
  std::map<StreamId, VectorClock> clocks_;
};

}  // namespace warpcheck::executor
