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
constexpr double sleep_limit = 10;
// The executor keeps to its own budget. This is for when it does not.
constexpr double any_call_limit = 300;

std::optional<Overrun> judge(double spent, const Allowance& allowance, const Sample& sample,
                             const char* doing) {
  const double allowed = allowance.seconds + allowance.seconds_per_work * sample.work;
  if (spent > allowed && sample.extent != executor::Extent::sampled) {
    return Overrun{true,
                   fmt::format("host code was still {} after {:.0f} s of processor time", doing, allowed)};
  }
  if (spent > allowance.patience && sample.extent != executor::Extent::full) {
    return Overrun{false, fmt::format("the time for this case: host code was still {} after {:.0f} s", doing,
                                      allowance.patience)};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Overrun> Watchdog::observe(const Sample& sample) {
  if (sample.call != call_ || sample.call == 0) {
    *this = {};
    call_ = sample.call;
    return std::nullopt;
  }
  total_ += sample.computing;
  if (sample.in_user_code) {
    user_ += sample.computing;
    asleep_ += sample.asleep;
  }
  if (asleep_ > sleep_limit) {
    return Overrun{true, fmt::format("host code was still asleep or deadlocked after {:.0f} s", sleep_limit)};
  }
  if (total_ > any_call_limit && sample.extent != executor::Extent::full) {
    return Overrun{false, fmt::format("the time for this case, which ran for {:.0f} s", any_call_limit)};
  }
  return sample.runtime_calls > many_calls ? judge(total_, for_many_calls, sample, "making CUDA calls")
                                           : judge(user_, for_host_code, sample, "running");
}

}  // namespace warpcheck::runner
