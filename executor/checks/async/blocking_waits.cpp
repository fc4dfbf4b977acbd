#include "executor/checks/async/blocking_waits.h"

#include <algorithm>
#include <set>

namespace warpcheck::executor {
namespace {

// The tests that a thread can reach from this one without touching memory or meeting other threads.
std::vector<const Instruction*> next_tests(const Program& program, const Instruction& test) {
  std::vector<const Instruction*> tests;
  std::set<const Instruction*> seen;
  for (std::vector pending{&test + 1}; !pending.empty();) {
    const Instruction* step = pending.back();
    pending.pop_back();
    if (!seen.insert(step).second) continue;
    if (step->run == test.run) tests.push_back(step);
    // Only a reading of the clock, as in a wait that backs off, is impure and has no source.
    const bool computes = step->flow == Flow::next && (!step->impure || step->sources == 0);
    if (step->flow == Flow::branch) pending.push_back(&program.code[step->immediate]);
    if (computes || (step->flow != Flow::next && step->flow != Flow::pause && step->guarded))
      pending.push_back(step + 1);
  }
  return tests;
}

}  // namespace

bool BlockingWaits::blocks(const Program& program, const Instruction& test) {
  const auto [entry, is_new] = known_.try_emplace(&test);
  if (is_new) {
    entry->second = std::ranges::any_of(next_tests(program, test), [&](const Instruction* next) {
      return std::ranges::count(next_tests(program, *next), next) != 0;
    });
  }
  return entry->second;
}

}  // namespace warpcheck::executor
