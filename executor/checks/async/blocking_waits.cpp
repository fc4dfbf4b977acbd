#include "executor/checks/async/blocking_waits.h"

#include <algorithm>
#include <set>

namespace warpcheck::executor {
namespace {

// The tests that a branch after this one can lead a thread to, without touching memory or meeting other
// threads.
std::vector<const Instruction*> next_tests(const Program& program, const Instruction& test) {
  using Place = std::pair<const Instruction*, bool>;  // And whether a branch has chosen it.
  std::vector<const Instruction*> tests;
  std::set<Place> seen;
  for (std::vector pending{Place{&test + 1, false}}; !pending.empty();) {
    const auto [step, chosen] = pending.back();
    pending.pop_back();
    if (!seen.emplace(step, chosen).second) continue;
    if (chosen && step->run == test.run) tests.push_back(step);
    // Only a reading of the clock, as in a wait that backs off, is impure and has no source.
    const bool computes = step->flow == Flow::next && (!step->impure || step->sources == 0);
    const bool chooses = step->flow != Flow::next && step->flow != Flow::pause && step->guarded;
    if (step->flow == Flow::branch) pending.emplace_back(&program.code[step->immediate], chosen || chooses);
    if (computes || chooses) pending.emplace_back(step + 1, chosen || chooses);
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
