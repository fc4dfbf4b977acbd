#include "executor/checks/timeline.h"

#include <algorithm>

namespace warpcheck::executor {
namespace {

void join(VectorClock& clock, const VectorClock& other) {
  for (const auto& [stream, tick] : other) clock[stream] = std::max(clock[stream], tick);
}

bool covers(const VectorClock& clock, Epoch epoch) {
  const auto found = clock.find(epoch.stream);
  return found != clock.end() && found->second >= epoch.tick;
}

}  // namespace

const VectorClock& Timeline::queue(StreamId stream) {
  current_ = {stream, current_.tick + 1};
  VectorClock& clock = clocks_[stream];
  join(clock, host_);
  if (is_blocking(stream)) join(clock, stream == null_stream ? blocking_ : clocks_[null_stream]);
  clock[stream] = current_.tick;
  if (is_blocking(stream)) join(blocking_, clock);
  return clock;
}

void Timeline::stream_waits(StreamId stream, const VectorClock& clock) {
  join(clocks_[stream], clock);
  queue(stream);
}

void Timeline::host_waits(const VectorClock& clock) { join(host_, clock); }

void Timeline::host_waits_for_all() {
  settled_ = current_.tick;
  host_.clear();
  blocking_.clear();
  clocks_.clear();
}

bool Timeline::precedes_current(Epoch earlier) const {
  return earlier.tick <= settled_ || covers(clocks_.at(current_.stream), earlier);
}

bool Timeline::known_to_host(Epoch epoch) const { return epoch.tick <= settled_ || covers(host_, epoch); }

}  // namespace warpcheck::executor
