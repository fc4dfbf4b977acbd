// One libFuzzer process, as a campaign sees it.
#pragma once

#include <optional>

#include "fuzz/engine/protocol.h"
#include "runner/system/files.h"
#include "runner/system/process.h"

namespace warpcheck::fuzz {

// Calls alternate, starting with propose(). All throw runner::LoadError if the process is lost.
class Engine {
 public:
  explicit Engine(std::uint64_t seed);

  Tape propose();
  void answer(const Answer& answer);

 private:
  [[noreturn]] void lost();

  runner::Descriptor socket_;
  std::optional<runner::Process> process_;
};

}  // namespace warpcheck::fuzz
