// A Python file whose references answer questions: a problem, or a file of specs.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "problems/reference_process.h"

namespace warpcheck::problems {

// An answer follows from its question alone, so one check after another can use the same file. Any thread may
// ask.
class ReferenceFile {
 public:
  // It remembers its first questions with their answers, up to `memory` bytes of them.
  explicit ReferenceFile(ReferenceSetup setup, std::size_t memory = 0)
      : setup_(std::move(setup)), room_(memory) {}

  [[nodiscard]] const std::filesystem::path& path() const { return setup_.file; }

  // Has the process work for the calling thread's check. Does not wait for one that has to start, so that the
  // file loads while the kernels build. Throws runner::LoadError.
  void take_up();
  // Throws runner::LoadError if the file cannot be used, or the answer tells of a mistake in it.
  Message ask(const std::string& json, std::span<const double> values = {});
  // Ends the process. The next question starts another.
  void rest();

  // A clock that runs whenever an answer is remembered, by the processor time that it first took.
  [[nodiscard]] double spared_seconds() const { return spared_seconds_; }

 private:
  struct Remembered {
    Message answer;
    double seconds = 0;
  };

  Remembered ask_process(const std::string& json, std::span<const double> values);
  void throw_if_failure(const std::string& json) const;

  ReferenceSetup setup_;
  std::atomic<double> spared_seconds_ = 0;
  std::mutex mutex_;  // Guards what follows.
  std::unique_ptr<ReferenceProcess> process_;
  bool greeted_ = false;  // By this process.
  std::string greeting_;  // The first process's. It holds a digest of the file.
  std::unordered_map<std::string, Remembered> remembered_;  // By every byte of the question.
  std::size_t room_;
};

}  // namespace warpcheck::problems
