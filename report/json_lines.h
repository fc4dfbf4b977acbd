// Results as lines of JSON, each written as soon as it is known.
#pragma once

#include <string>

#include "engine/batch/jobs.h"
#include "engine/result.h"
#include "runner/system/files.h"

namespace warpcheck::report {

// Both throw UsageError if the file cannot be written.
class JsonLines {
 public:
  // An empty path is nowhere, and "-" is standard output. What the file holds stays until the first line
  // comes.
  explicit JsonLines(std::string path);

  void add(const engine::Job& job, const engine::Result& result);

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  runner::Descriptor file_;
  bool is_stale_ = false;
};

}  // namespace warpcheck::report
