// Follows values back to all that they may be computed from, whatever the order of the steps.
#include <algorithm>

#include "executor/decode/draft.h"
#include "ptx/analysis/def_use.h"

namespace warpcheck::executor {
namespace {

std::vector<Reg> sources_of(const Step& step) {
  std::vector<Reg> sources(step.operands.begin() + step.instruction.results, step.operands.end());
  if (step.instruction.guarded) sources.push_back(step.instruction.guard);
  return sources;
}

// A loop of compare-and-swap starts from a plain read, as in NVIDIA's own guide. A stale value only costs a
// turn, so that read counts as atomic.
void strengthen_guesses(Draft& draft, const ptx::DefUse& def_use) {
  def_use.slice(draft.guesses, [&](Reg, std::uint32_t at) {
    Instruction& writer = draft.steps[at].instruction;
    const bool loads =
        writer.impure && writer.flow == Flow::next && writer.semantics.space != ptx::Space::local;
    if (loads && writer.semantics.strength == Strength::weak) {
      writer.semantics.strength = Strength::atomic;
      writer.semantics.purpose = ptx::Purpose::poll;
    }
    return !writer.impure && writer.sources == 1 ? std::vector{draft.steps[at].operands.back()}
                                                 : std::vector<Reg>();
  });
}

// A test of a barrier object may fail at any time, so one whose answer has no effect orders nothing. Nor
// does such an atomic, which may come before any other.
void weaken_unheeded_tests(Draft& draft, const ptx::DefUse& def_use) {
  std::vector<Reg> needed;
  for (const Step& step : draft.steps) {
    if (step.instruction.impure || step.instruction.results == 0 || step.instruction.flow != Flow::next)
      std::ranges::copy(sources_of(step), std::back_inserter(needed));
  }
  for (const std::uint32_t at : draft.tests) draft.steps[at].instruction.semantics.observes = false;
  def_use.slice(needed, [&](Reg, std::uint32_t at) {
    if (std::ranges::binary_search(draft.tests, at)) draft.steps[at].instruction.semantics.observes = true;
    return sources_of(draft.steps[at]);
  });
}

}  // namespace

void trace_dependences(Draft& draft) {
  Program& program = draft.program;
  ptx::DefUse def_use(draft.values.size());
  std::vector<Reg> steering;
  for (std::uint32_t at = 0; at < draft.steps.size(); ++at) {
    const auto& [instruction, operands, labelled] = draft.steps[at];
    def_use.add(at, std::span(operands).first(instruction.results), {});
    if (instruction.flow == Flow::next) continue;
    if (instruction.guarded) steering.push_back(instruction.guard);
    if (instruction.results == 0) steering.insert(steering.end(), operands.begin(), operands.end());
  }
  strengthen_guesses(draft, def_use);
  if (!draft.tests.empty()) weaken_unheeded_tests(draft, def_use);
  program.control_is_pure = true;
  program.control_registers = def_use.slice(steering, [&](Reg, std::uint32_t at) {
    program.control_is_pure &= !draft.steps[at].instruction.impure;
    return sources_of(draft.steps[at]);
  });
  def_use.slice(draft.addresses, [&](Reg value, std::uint32_t at) {
    program.loads_pointers |=
        draft.steps[at].instruction.impure && draft.values[value].width == Width::double_word;
    return sources_of(draft.steps[at]);
  });
}

}  // namespace warpcheck::executor
