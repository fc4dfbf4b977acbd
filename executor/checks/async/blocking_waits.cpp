#include "executor/checks/async/blocking_waits.h"

#include <algorithm>
#include <set>

namespace warpcheck::executor {
namespace {

// On a path from a test.
struct Place {
  const Instruction* step;
  std::set<Reg> answers;  // The registers that hold the test's answer, or what is computed from it.
  bool chosen = false;    // A branch on one of them lies behind.

  void follow_step() {
    const auto is_answer = [&](Reg reg) { return answers.contains(reg); };
    const bool by_answer = step->guarded && is_answer(step->guard);
    const Reg* sources = step->operands + step->results;
    chosen |= by_answer && step->flow != Flow::next;
    if (by_answer || std::any_of(sources, sources + step->sources, is_answer)) {
      answers.insert(step->operands, sources);
    } else if (!step->guarded) {
      std::for_each(step->operands, sources, [&](Reg reg) { answers.erase(reg); });
    }
  }
};

// The tests that a branch on this one's answer can lead a thread to, without touching memory or meeting other
// threads.
std::vector<const Instruction*> next_tests(const Program& program, const Instruction& test) {
  std::vector<const Instruction*> tests;
  std::set<std::pair<const Instruction*, bool>> seen;
  for (std::vector pending{Place{&test + 1, {test.operands, test.operands + test.results}}};
       !pending.empty();) {
    Place place = std::move(pending.back());
    pending.pop_back();
    const Instruction* step = place.step;
    if (!seen.emplace(step, place.chosen).second) continue;
    if (place.chosen && step->run == test.run) tests.push_back(step);
    place.follow_step();
    const auto go_to = [&](const Instruction* next) {
      pending.push_back({next, place.answers, place.chosen});
    };
    // Only a reading of the clock, as in a wait that backs off, is impure and has no source.
    const bool computes = step->flow == Flow::next && (!step->impure || step->sources == 0);
    if (step->flow == Flow::branch) go_to(&program.code[step->immediate]);
    if (computes || (step->flow != Flow::next && step->flow != Flow::pause && step->guarded)) go_to(step + 1);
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
