// A batch's grades, counted by level and against what KernelBench recorded.
#pragma once

#include <array>
#include <map>
#include <string>

#include "engine/batch/jobs.h"
#include "engine/result.h"

namespace warpcheck::report {

// "correct", "mismatch", "runtime-error" or "not-compiled".
std::string_view name(engine::Recorded recorded);

class GradeTables {
 public:
  void add(const engine::Job& job, const engine::Result& result);
  [[nodiscard]] std::string text() const;

 private:
  using Counts = std::array<std::uint64_t, engine::all_grades.size()>;

  std::map<std::optional<unsigned>, Counts> by_level_;
  std::map<engine::Recorded, Counts> by_record_;
  Counts all_{};
  bool some_may_be_better_ = false;
};

}  // namespace warpcheck::report
