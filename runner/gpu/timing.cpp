#include "runner/gpu/timing.h"

#include <algorithm>
#include <chrono>

#include "runner/gpu/memory.h"

namespace warpcheck::runner::gpu {
namespace {

// Many times any card's cache. Reading it also takes long enough to hide the host's time to queue a call.
constexpr std::uint64_t evictor_size = 1 << 30;
constexpr int warm_ups = 3;
// Hidden work shows every time. A host that is slow for a moment looks the same, but only once.
constexpr int attempts = 4;
// What waiting for an idle device adds to a time.
constexpr double waiting_microseconds = 25;

enum class Until : bool { stream_is_idle, device_is_idle };

struct Times {
  std::vector<double> device;
  std::vector<double> host;
};

class Timer {
 public:
  Timer(Device& device, const std::function<bool()>& call)
      : device_(device),
        call_(call),
        evictor_(device, "the evictor", std::min(evictor_size, device.free_bytes() / 4), 0, nullptr) {}

  Times run(std::uint32_t count, Until until) {
    Times times;
    const Range evicted = evictor_.contents();
    while (!failed_ && times.device.size() < count) {
      device_.summarise(&evicted, 1, 0, nullptr, nullptr);
      if (until == Until::device_is_idle) device_.wait();
      device_.record(Event::first, nullptr);
      const auto start = std::chrono::steady_clock::now();
      failed_ = !call_();
      const std::chrono::duration<double, std::micro> on_host = std::chrono::steady_clock::now() - start;
      if (until == Until::device_is_idle) device_.wait();
      device_.record(Event::second, nullptr);
      failed_ |= device_.wait() != 0;
      times.device.push_back(device_.microseconds_between_events());
      times.host.push_back(on_host.count());
    }
    return times;
  }

  [[nodiscard]] bool failed() const { return failed_; }

 private:
  Device& device_;
  const std::function<bool()>& call_;
  Buffer evictor_;
  bool failed_ = false;
};

// Whether the time from an idle device to an idle device is more than queueing explains.
bool hides_work(const Times& whole, const Times& ordered) {
  // The least times are those that other programs on the card disturb least.
  const double until_idle = std::ranges::min(whole.device);
  // A call that waits for its own work spends all of it on the host, and so cannot be excused that much.
  const double queueing = std::min(std::ranges::min(whole.host), until_idle / 2 + 4 * waiting_microseconds);
  return until_idle > 1.02 * std::ranges::min(ordered.device) + queueing + waiting_microseconds;
}

}  // namespace

// Events on the caller's stream are the finer measure, but see no work that is left to other streams, and
// work there can also start early. So the call is timed from an idle device to an idle device as well.
Timing time_calls(Device& device, std::uint32_t count, const std::function<bool()>& call) {
  Timer timer(device, call);
  timer.run(warm_ups, Until::device_is_idle);
  for (int attempt = 1;; ++attempt) {
    const Times whole = timer.run(count, Until::device_is_idle);
    const Times ordered = timer.run(count, Until::stream_is_idle);
    if (timer.failed()) return {};
    if (!hides_work(whole, ordered)) return {ordered.device, false};
    if (attempt == attempts) return {whole.device, true};
  }
}

}  // namespace warpcheck::runner::gpu
