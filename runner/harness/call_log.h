// Gathers what a worker says during one call, and keeps the first cause apart from its consequences.
#pragma once

#include "runner/call.h"

namespace warpcheck::runner {

class CallLog {
 public:
  void add(executor::Finding finding);
  void add(executor::Limitation limitation);
  void add_unknown_reached_host();

  // `ending` is how the call ended, as if nothing had come before.
  Outcome settle(Outcome ending) &&;

 private:
  using Status = Outcome::Status;

  // What the first event that spoils the call has made of it.
  Status status_ = Status::completed;
  bool past_judging_ = false;
  std::vector<executor::Finding> findings_;
  std::optional<executor::Limitation> limitation_;
};

}  // namespace warpcheck::runner
