#include "executor/machine/stack.h"

#include <algorithm>
#include <utility>

namespace warpcheck::executor {

void Area::resize(int own, std::uint32_t size) {
  if (size > stride) {
    const std::size_t wider = (size + 15) & ~15U;
    bytes.resize(wider * warp_size);
    states.resize(wider * warp_size);
    for (int lane = warp_size - 1; lane > 0; --lane) {
      std::memmove(&bytes[wider * lane], &bytes[start(lane)], stride);
      std::memmove(&states[wider * lane], &states[start(lane)], stride);
    }
    stride = wider;
  }
  const std::uint32_t before = std::exchange(sizes[own], size);
  if (size <= before) return;
  std::fill_n(&bytes[start(own) + before], size - before, unwritten_byte);
  std::fill_n(&states[start(own) + before], size - before, ByteState::unwritten);
}

void Area::open(Mask lanes, std::uint32_t size) {
  if (stride == 0 && size == 0) return;
  if (lanes == all_lanes && size <= stride && stride <= 4 * size) {
    sizes.fill(size);
    std::ranges::fill(bytes, unwritten_byte);
    std::ranges::fill(states, ByteState::unwritten);
    return;
  }
  for (const int lane : LanesOf{lanes}) {
    sizes[lane] = 0;
    resize(lane, size);
  }
}

Frame& Stack::open(std::uint32_t depth, Mask lanes, const Routine& routine) {
  if (depth == frames_.size()) frames_.emplace_back();
  Frame& frame = frames_[depth];
  frame.areas[Frame::parameters].open(lanes, routine.parameter_bytes);
  frame.areas[Frame::locals].open(lanes, routine.local_bytes);
  for (const int lane : LanesOf{lanes}) frame.routine[lane] = &routine;
  return frame;
}

void Stack::close(std::uint32_t depth, Mask lanes) {
  for (Area& area : frames_[depth].areas) {
    for (const int lane : LanesOf{lanes}) area.sizes[lane] = 0;
  }
}

Area* Stack::area_at(Address address) {
  const std::uint32_t slot = slot_of(address);
  return slot / 2 < frames_.size() ? &frames_[slot / 2].areas[slot % 2] : nullptr;
}

}  // namespace warpcheck::executor
