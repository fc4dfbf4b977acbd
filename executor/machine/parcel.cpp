// How the states of bytes in memory and the stains of registers turn into each other.
#include <algorithm>

#include "executor/machine/access.h"

namespace warpcheck::executor {

void Parcel::prepare_states() {
  if (!tainted) states.fill(ByteState::defined);
  tainted = true;
}

Stain Parcel::stain(const Instruction& load, Mask lanes, std::uint32_t stride, std::uint32_t offset,
                    std::uint32_t size) const {
  Stain result{.lineage = {.origin = &load}};
  const bool whole = (load.whole_results >> (offset / size) & 1) != 0;
  for (const int lane : LanesOf{lanes}) {
    ByteState any = ByteState::defined;
    bool all_unwritten = true;
    for (const ByteState state : std::span(&states[lane * stride + offset], size)) {
      any = any | state;
      all_unwritten &= has(state, ByteState::unwritten);
    }
    if (has(any, ByteState::unknown)) result.taint.unknown |= lane_bit[lane];
    if (whole ? has(any, ByteState::unwritten) : all_unwritten) result.taint.poison |= lane_bit[lane];
    if (has(any, ByteState::computed)) result.lineage.computed |= lane_bit[lane];
  }
  return result;
}

void Parcel::set_stain(const Stain& stain, std::uint32_t stride, std::uint32_t offset, std::uint32_t size) {
  prepare_states();
  if (stain.taint.poison != 0) poison_origin = stain.lineage.origin;
  for (const int lane : LanesOf{stain.taint.poison | stain.taint.unknown}) {
    const ByteState state = (stain.taint.unknown & lane_bit[lane]) != 0      ? ByteState::unknown
                            : (stain.lineage.computed & lane_bit[lane]) != 0 ? ByteState::computed
                                                                             : ByteState::poisoned;
    std::fill_n(&states[lane * stride + offset], size, state);
  }
}

}  // namespace warpcheck::executor
