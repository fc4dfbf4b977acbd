// A problem in KernelBench's format, as a contract.
#pragma once

#include <filesystem>
#include <optional>

#include "problems/model.h"
#include "problems/variants.h"
#include "runner/subject.h"

namespace warpcheck::problems {

// Whether a solution's file also holds its problem: a top-level `class Model`.
bool defines_model(const std::filesystem::path& file);

// The contract, and every case and report of it, point into this. Each method throws runner::LoadError.
class Problem {
 public:
  // Does not wait, so that the problem loads while the solution builds. Unless `precision` is empty, its
  // inputs and its Model are cast to that: "fp32", "fp16" or "bf16".
  Problem(const std::filesystem::path& file, reference::Allowances allowances,
          const std::string& precision = {});
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;

  const reference::Contract& op();
  // Finds the counterparts of the parameters in this solution. Until then all keep their initial values.
  void pair_with(runner::Subject& subject);
  // Frees the memory of the Python process until it is needed again.
  void rest();

 private:
  std::string name_;
  reference::Allowances allowances_;
  ReferenceFile file_;
  Model model_;
  Sizes base_;
  std::optional<reference::Contract> op_;
  std::optional<Variants> variants_;
  std::once_flag backward_made_;
  std::unique_ptr<reference::Contract> backward_;
  std::optional<Variants> backward_variants_;
};

}  // namespace warpcheck::problems
