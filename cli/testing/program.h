// The built program, run as a user would run it.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include "runner/system/files.h"
#include "runner/system/process.h"

namespace warpcheck::cli::testing {

struct Result {
  int code = 0;  // Negative for a signal.
  std::string out;
  std::string error;
};

// Runs in the current folder.
class Program {
 public:
  explicit Program(std::vector<std::string> arguments, std::vector<std::string> environment = {});

  [[nodiscard]] pid_t id() const { return process_.id(); }
  Result wait();

 private:
  runner::TemporaryFolder streams_;
  runner::Descriptor out_;
  runner::Descriptor error_;
  runner::Process process_;
};

// Those that still run, the root among them.
std::vector<pid_t> process_tree(pid_t root);
bool is_running(pid_t process);

template <class Condition>
bool eventually(Condition condition) {
  for (int attempt = 0; attempt < 12'000; ++attempt) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

}  // namespace warpcheck::cli::testing
