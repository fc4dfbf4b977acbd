// A Python file whose references answer questions: a problem, or a file of specs.
#pragma once

#include <memory>
#include <mutex>

#include "problems/reference_process.h"

namespace warpcheck::problems {

// Any thread may ask.
class ReferenceFile {
 public:
  // Does not wait, so that the file loads while the kernels build. Throws runner::LoadError.
  ReferenceFile(std::filesystem::path file, FileKind kind, std::string precision = {});

  // Throws runner::LoadError if the file cannot be used, or the answer tells of a mistake in it.
  Message ask(const std::string& json, std::span<const double> values = {});
  // Ends the process. The next question starts another.
  void rest();

 private:
  void throw_if_failure(const std::string& json) const;

  std::filesystem::path file_;
  FileKind kind_;
  std::string precision_;
  std::mutex mutex_;  // Guards what follows.
  std::unique_ptr<ReferenceProcess> process_;
  bool greeted_ = false;  // By this process.
  std::string greeting_;  // The first process's. It holds a digest of the file.
};

}  // namespace warpcheck::problems
