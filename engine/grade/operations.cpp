#include "engine/grade/operations.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/support/text.h"
#include "problems/problem.h"
#include "runner/system/text.h"

namespace warpcheck::engine {
namespace {

DivisionOfWork divide(const problems::OperationsOfBoth& of) {
  DivisionOfWork division;
  for (const auto& [name, count] : of.model) {
    const auto left = std::ranges::find(of.solution, name, &runner::Operations::value_type::first);
    if (left == of.solution.end() || left->second < count) division.replaced.push_back(name);
  }
  for (const auto& [name, count] : of.solution) division.pytorch.push_back(runner::printable(name));
  return division;
}

std::string describe(const DivisionOfWork& division) {
  std::vector<std::string> replaced = division.replaced;
  for (std::string& name : replaced) {
    if (std::ranges::count(division.pytorch, name) != 0) name += " (in part)";
  }
  return fmt::format("Of Model's operations, the solution's kernels replace {}. It leaves {} to PyTorch.",
                     replaced.empty() ? "none" : join(replaced, ", "),
                     division.pytorch.empty() ? "nothing" : join(division.pytorch, ", "));
}

}  // namespace

void report_operations(Session& session) try {
  // A GPU's worker does not watch PyTorch.
  if (session.selection.build.backend != runner::Backend::cpu) return;
  const auto of_both = session.loaded.problem->operations_with(*session.loaded.subject);
  if (of_both) session.result.notes.push_back(describe(session.result.operations.emplace(divide(*of_both))));
} catch (const runner::LoadError&) {
  // This is no case, and so must not change the verdict.
}

}  // namespace warpcheck::engine
