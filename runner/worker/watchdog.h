// Decides, from samples of what a child is doing, when a call has gone on too long and whose fault that is.
//
// It counts processor time and time asleep. Time spent waiting for a processor is neither, so the load on the
// machine changes no verdict.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "executor/call.h"

namespace warpcheck::runner {

struct Sample {
  std::uint64_t call = 0;  // 0 between calls.
  double work = 0;
  executor::Extent extent = executor::Extent::automatic;
  bool in_user_code = false;  // And not in work of our own on its behalf.
  std::uint64_t runtime_calls = 0;
  // Seconds since the sample before.
  double computing = 0;
  double asleep = 0;
};

struct Overrun {
  bool hang = false;  // Else the call may be merely slow, and is beyond our patience.
  std::string message;
};

class Watchdog {
 public:
  // An interpreter gets longer, since a call may import modules.
  explicit Watchdog(bool interpreted, bool on_gpu = false) : slack_(interpreted ? 2.5 : 1), on_gpu_(on_gpu) {}

  std::optional<Overrun> observe(const Sample& sample);

 private:
  struct Spent {
    std::uint64_t call = 0;
    double user = 0;
    double total = 0;
    double asleep = 0;
  };

  [[nodiscard]] std::optional<Overrun> judge(const Sample& sample) const;
  [[nodiscard]] std::optional<Overrun> judge_on_gpu(const Sample& sample) const;

  double slack_;
  bool on_gpu_;
  bool hung_before_ = false;
  Spent spent_;
};

}  // namespace warpcheck::runner
