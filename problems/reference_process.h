// The Python process that holds a problem's Model or the references of specs, and the messages that go to and
// from it.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "runner/harness/child_process.h"
#include "runner/system/files.h"

namespace warpcheck::problems {

enum class FileKind : std::uint8_t { problem, specs };

// What a process is started from.
struct ReferenceSetup {
  std::filesystem::path file;
  FileKind kind = FileKind::problem;
  // Unless empty, a problem's inputs and its Model are cast to it: "fp32", "fp16" or "bf16".
  std::string precision;
  std::vector<std::string> environment;  // As Command::environment.
};

struct Message {
  std::string json;
  std::vector<double> values;
};

// Each method throws runner::LoadError if the process has ended or never answers, and
// properties::BeyondReference if it takes more memory than a worker may.
class ReferenceProcess {
 public:
  // Does not wait: the first message to arrive says that the file has loaded.
  explicit ReferenceProcess(const ReferenceSetup& setup);

  void send(const std::string& json, std::span<const double> values);
  Message receive();

  [[nodiscard]] double cpu_seconds() const;
  void change_family() { child_.change_family(); }

 private:
  [[noreturn]] void fail(const std::string& what);

  std::filesystem::path file_;
  FileKind kind_;
  runner::TemporaryFolder scratch_;  // The process is killed, and so cannot remove its own files.
  runner::ChildProcess child_;
};

}  // namespace warpcheck::problems
