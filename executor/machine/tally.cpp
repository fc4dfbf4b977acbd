#include "executor/machine/tally.h"

namespace warpcheck::executor {

void Tally::sample_operands(const Registers& registers, const Instruction& instruction, Mask lanes,
                            std::uint64_t count) {
  // In a hot loop only some operands are looked at, and the first few of each outcome always.
  constexpr std::uint64_t always_sampled = 8;
  constexpr std::uint64_t sampling_period = 61;
  if (count > always_sampled && count % sampling_period != 0) return;
  Counts& site = at(instruction);
  const std::uint64_t mask = UINT64_MAX >> (64 - 8 * ptx::size_of(instruction.compares));
  for (const int lane : LanesOf{lanes}) {
    site.operands.add(registers.get(instruction.source(0), lane) & mask,
                      registers.get(instruction.source(1), lane) & mask);
  }
}

void Tally::add(const Tally& other) {
  other.for_each_reached([&](std::size_t index) {
    const Counts& part = other.counts[index];
    Counts& total = counts[index];
    if (total.entries == 0 && part.entries != 0) entries_.push_back(index);
    total.entries += part.entries;
    for (std::size_t k = 0; k < total.guard.size(); ++k) {
      total.guard[k] += part.guard[k];
      total.comparison[k] += part.comparison[k];
    }
    part.operands.for_each([&](std::uint64_t a, std::uint64_t b) { total.operands.add(a, b); });
  });
}

void Tally::clear() {
  for_each_reached([&](std::size_t index) { counts[index] = {.entries = counts[index].entries}; });
  for (const std::size_t index : entries_) counts[index].entries = 0;
  entries_.clear();
}

}  // namespace warpcheck::executor
