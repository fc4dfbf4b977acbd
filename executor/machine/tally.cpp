#include "executor/machine/tally.h"

namespace warpcheck::executor {

void Tally::compared(const Registers& registers, const Instruction& instruction, Mask lanes) {
  // In a hot loop only some operands are looked at, and the first few of each outcome always.
  constexpr std::uint64_t always_sampled = 8;
  constexpr std::uint64_t sampling_period = 61;
  Counts& site = at(instruction);
  const int found = outcome(lanes, registers.predicate(instruction.result()) & lanes);
  const std::uint64_t count = ++site.comparison[found];
  if (count > always_sampled && count % sampling_period != 0) return;
  const std::uint64_t mask = UINT64_MAX >> (64 - 8 * ptx::size_of(instruction.compares));
  for (const int lane : LanesOf{lanes}) {
    site.operands.add(registers.get(instruction.source(0), lane) & mask,
                      registers.get(instruction.source(1), lane) & mask);
  }
}

}  // namespace warpcheck::executor
