#include "runner/worker/watchdog.h"

#include <fmt/core.h>

namespace warpcheck::runner {
namespace {

struct Allowance {
  double seconds;
  double seconds_per_work;
  double patience;  // A call that is allowed more than this is given up here, with no verdict.
};

// Enough for unoptimised or interpreted host code to do the whole operation itself.
constexpr Allowance for_host_code{2, 1e-6, 6};
// A loop around a launch spends its time in the runtime. Enough for a launch for each element.
constexpr Allowance for_many_calls{5, 2e-4, 30};
constexpr std::uint64_t many_calls = 1000;
// Enough for one thread of a GPU that others share to do the whole operation.
constexpr Allowance for_gpu{10, 1e-6, 120};
constexpr double sleep_limit = 10;
// The executor keeps to its own budget. This is for when it does not.
constexpr double any_call_limit = 300;

// Once a file has hung it is known to be wrong, and many more of its calls may hang while a case shrinks.
constexpr double share_after_a_hang = 0.25;

}  // namespace

std::optional<Overrun> Watchdog::observe(const Sample& sample) {
  if (sample.call != spent_.call || sample.call == 0) {
    spent_ = {.call = sample.call};
    return std::nullopt;
  }
  spent_.total += sample.computing;
  if (sample.in_user_code) {
    spent_.user += sample.computing;
    spent_.asleep += sample.asleep;
  }
  std::optional<Overrun> overrun = on_gpu_ ? judge_on_gpu(sample) : judge(sample);
  hung_before_ |= overrun && overrun->hang;
  return overrun;
}

std::optional<Overrun> Watchdog::judge(const Sample& sample) const {
  const double share = hung_before_ ? share_after_a_hang : 1;
  if (spent_.asleep > sleep_limit * share) {
    return Overrun{true,
                   fmt::format("host code was still asleep or deadlocked after {:.1f} s", spent_.asleep)};
  }

  const bool calling = sample.runtime_calls > many_calls;
  const Allowance& allowance = calling ? for_many_calls : for_host_code;
  const double spent = calling ? spent_.total : spent_.user;
  const double scale = share * slack_;
  const auto still = [&] {
    return fmt::format("host code was still {} after {:.1f} s of processor time",
                       calling ? "making CUDA calls" : "running", spent);
  };
  if (sample.extent != executor::Extent::sampled &&
      spent > scale * (allowance.seconds + allowance.seconds_per_work * sample.work)) {
    return Overrun{true, still()};
  }
  if (sample.extent == executor::Extent::full) return std::nullopt;
  if (spent > scale * allowance.patience) return Overrun{false, "the time for this case: " + still()};
  if (spent_.total > any_call_limit) {
    return Overrun{false, fmt::format("the time for this case, which ran for {:.0f} s", any_call_limit)};
  }
  return std::nullopt;
}

// The host waits for a kernel by spinning or by sleeping, so the two cannot be told apart.
std::optional<Overrun> Watchdog::judge_on_gpu(const Sample& sample) const {
  const double spent = spent_.user + spent_.asleep;
  const double scale = (hung_before_ ? share_after_a_hang : 1) * slack_;
  const std::string still = fmt::format("the call and its kernels had not ended after {:.0f} s", spent);
  if (spent > scale * (for_gpu.seconds + for_gpu.seconds_per_work * sample.work)) return Overrun{true, still};
  if (sample.extent == executor::Extent::full || spent <= scale * for_gpu.patience) return std::nullopt;
  return Overrun{false, "the time for this case: " + still};
}

}  // namespace warpcheck::runner
