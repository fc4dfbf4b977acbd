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

struct Message {
  std::string json;
  std::vector<double> values;
};

// Each method throws runner::LoadError if the process has ended or never answers, and
// properties::BeyondReference if it takes more memory than a worker may.
class ReferenceProcess {
 public:
  // Does not wait: the first message to arrive says that the file has loaded.
  ReferenceProcess(const std::filesystem::path& file, FileKind kind, const std::string& precision);

  void send(const std::string& json, std::span<const double> values);
  Message receive();

 private:
  [[noreturn]] void fail(const std::string& what);

  std::filesystem::path file_;
  FileKind kind_;
  runner::TemporaryFolder scratch_;  // The process is killed, and so cannot remove its own files.
  runner::ChildProcess child_;
};

}  // namespace warpcheck::problems
