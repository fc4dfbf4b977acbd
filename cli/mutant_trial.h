// Tries a file with one fault planted in it: by a check, and by the usual test for comparison.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "properties/check.h"

namespace warpcheck::cli {

struct MutantResult {
  std::uint32_t number = 0;  // For CallOptions::mutant.
  executor::Mutant mutant;
  std::optional<executor::Kind> killed_by;
  bool killed_by_allclose = false;
};

class MutantTrials {
 public:
  // The file must be right: its own outputs are what the usual test expects.
  MutantTrials(runner::Subject& subject, const std::vector<properties::Target>& targets,
               const properties::CheckOptions& options);

  // Those at a line of the user's own, with no result yet.
  [[nodiscard]] const std::vector<MutantResult>& candidates() const { return candidates_; }
  void run(MutantResult& result);

 private:
  struct Round {
    runner::Call call;
    runner::Outcome expected;
  };

  runner::Subject& subject_;
  const std::vector<properties::Target>& targets_;
  properties::CheckOptions options_;
  std::vector<Round> rounds_;
  std::vector<MutantResult> candidates_;
};

}  // namespace warpcheck::cli
