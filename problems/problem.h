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

// What one call asks of PyTorch.
struct OperationsOfBoth {
  runner::Operations model;
  runner::Operations solution;
};

// The contract, and every case and report of it, point into this. Each method throws runner::LoadError.
class Problem {
 public:
  // Does not wait, so that the problem loads while the solution builds. No other check may use the file
  // meanwhile.
  Problem(std::shared_ptr<ReferenceFile> file, reference::Allowances allowances);
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;

  const reference::Contract& op();
  // Finds the counterparts of the parameters in this solution. Until then all keep their initial values.
  void pair_with(runner::Subject& subject);
  // At the first sizes, from small ones to the nominal ones, at which the solution launches a kernel.
  std::optional<OperationsOfBoth> operations_with(runner::Subject& subject);
  // Whether the reference gives every element of such a call, with the initial parameters.
  bool can_follow(const Sizes& sizes);
  // The places of the sizes whose nominal value, or a count that follows from it, stands in a solution's
  // code. The solution's own text comes first, and then those of the files that it uses.
  std::vector<std::size_t> sizes_spelt_in(const std::vector<std::string>& texts);
  // Frees the memory of the Python process until it is needed again.
  void rest();

 private:
  std::string name_;
  reference::Allowances allowances_;
  std::shared_ptr<ReferenceFile> file_;
  Model model_;
  Sizes base_;
  std::optional<reference::Contract> op_;
  std::optional<Variants> variants_;
  std::once_flag backward_made_;
  std::unique_ptr<reference::Contract> backward_;
  std::optional<Variants> backward_variants_;
};

}  // namespace warpcheck::problems
