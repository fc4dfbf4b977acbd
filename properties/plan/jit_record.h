// What a check knows of kernels that are compiled for each call, as Triton's are: how it spreads its cases
// over their autotune configurations, and how it keeps down the time that compiling takes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "properties/judge/judge.h"
#include "properties/plan/plan.h"

namespace warpcheck::properties {

class JitRecord {
 public:
  void learn(const Case& c, const Judgement& judgement);
  // Gives the case a configuration, and a limit on what is compiled for it. Cases of equal sizes get the same
  // configuration, and so the same kernels, unless their `salt` differs.
  void prepare(Case& c, std::uint64_t salt = 0) const;
  // From now on every case gets this one.
  void keep_to(std::uint32_t configuration) { kept_ = configuration; }

  // The space with only those sizes whose kernels have been compiled, if they will do for the aim.
  [[nodiscard]] std::optional<CaseSpace> compiled_part(const CaseSpace& space, Domain domain,
                                                       const Aim& aim) const;
  [[nodiscard]] bool has_compiler() const { return !compiler_.empty(); }
  [[nodiscard]] std::uint32_t configurations() const { return configurations_; }
  // For the report.
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  std::string compiler_;
  std::uint32_t configurations_ = 1;
  std::optional<std::uint32_t> kept_;
  std::uint32_t heaviest_ = 0;
  std::uint64_t too_heavy_ = 0;  // Cases.
  std::vector<Sizes> compiled_;
};

// Spreads the time for compiling evenly over the steps of a plan. Where few need a new kernel, all of them
// run.
class CompileBudget {
 public:
  explicit CompileBudget(const Plan& plan);

  [[nodiscard]] bool allows(std::size_t step) const;
  void charge(const runner::Jit& jit);

 private:
  double budget_;
  double steps_;
  double spent_ = 0;
  double cheapest_;  // Of the cases that compiled.
};

}  // namespace warpcheck::properties
