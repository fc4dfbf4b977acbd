#include "executor/machine/registers.h"

#include <algorithm>

namespace warpcheck::executor {

Registers::Registers(const Program& program)
    : widths_(program.widths.data()),
      rows_(program.widths.size()),
      taints_(program.widths.size()),
      lineages_(program.widths.size()) {}

void Registers::set_stain(Reg reg, Mask lanes, const Stain& stain) {
  Stain merged = stain & lanes;
  merged |= this->stain(reg) & ~lanes;
  taints_[reg] = merged.taint;
  lineages_[reg] = merged.lineage;
}

Stain Registers::stain_of_sources(const Instruction& instruction) const {
  Stain all;
  for (int n = 0; n < instruction.sources; ++n) all |= stain(instruction.source(n));
  return all.computed();
}

std::uint64_t Registers::get(Reg reg, int lane) const {
  if (widths_[reg] == Width::predicate) return predicate(reg) >> lane & 1;
  return widths_[reg] == Width::word ? words(reg)[lane] : words<std::uint64_t>(reg)[lane];
}

void Registers::put(Reg reg, int lane, std::uint64_t value) {
  switch (widths_[reg]) {
    case Width::predicate:
      return set_predicate(reg, lane_bit[lane], value != 0 ? all_lanes : 0);
    case Width::word:
      words(reg)[lane] = static_cast<std::uint32_t>(value);
      return;
    case Width::double_word:
      words<std::uint64_t>(reg)[lane] = value;
  }
}

void Registers::copy(Reg to, Reg from, Mask lanes, Width width) {
  set_stain(to, lanes, stain(from));
  if (width == Width::predicate) return set_predicate(to, lanes, predicate(from));
  const std::size_t size = width == Width::word ? 4 : 8;
  for (const int lane : LanesOf{lanes}) {
    std::memmove(words<std::byte>(to) + lane * size, words<std::byte>(from) + lane * size, size);
  }
}

void Registers::forget(Reg first, Reg end, Mask lanes) {
  if (lanes == all_lanes) {
    std::fill(taints_.begin() + first, taints_.begin() + end, Taint{all_lanes, 0});
    std::fill(lineages_.begin() + first, lineages_.begin() + end, Lineage{});
    return;
  }
  for (Reg reg = first; reg < end; ++reg) {
    taints_[reg] = (taints_[reg] & ~lanes) | Taint{lanes, 0};
    lineages_[reg] = {lineages_[reg].computed & ~lanes, nullptr};
  }
}

}  // namespace warpcheck::executor
