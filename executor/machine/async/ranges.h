// Accesses of one thread to whole ranges of memory, as bulk copies and wgmma make them. One that is out of
// bounds or misaligned is a finding, and ends the launch.
#pragma once

#include <functional>

#include "executor/machine/observer.h"

namespace warpcheck::executor {

struct RangeTerms {
  std::uint32_t size = 0;
  std::uint32_t alignment = 1;
  Operation operation = Operation::update;
  std::string_view subject;  // For a message: "bulk read".
};

struct SharedPlace {
  Block* owner = nullptr;
  std::uint32_t offset = 0;
};

struct GlobalPlace {
  Allocation* allocation = nullptr;
  std::uint64_t offset = 0;
};

// These take generic addresses.
SharedPlace locate_shared(Warp& warp, const Instruction& instruction, int lane, Address address,
                          const RangeTerms& terms);
GlobalPlace locate_global(Warp& warp, const Instruction& instruction, int lane, Address address,
                          const RangeTerms& terms);

// The generic address that a register holds for `space`. Poison is a finding, and ends the launch.
Address address_in(Warp& warp, const Instruction& instruction, int lane, Reg base, ptx::Space space);
// The same for any other value that steers an operation. `use` is as for Warp::require_sound.
std::uint64_t sound_value(Warp& warp, const Instruction& instruction, int lane, Reg reg,
                          std::string_view use);

// Bytes with their states.
struct ByteSpan {
  std::byte* values = nullptr;
  ByteState* states = nullptr;
  std::uint32_t size = 0;

  [[nodiscard]] ByteSpan part(std::uint32_t offset, std::uint32_t length) const {
    return {values + offset, states + offset, length};
  }
  void copy_from(const ByteSpan& other) const {
    std::memcpy(values, other.values, size);
    std::memcpy(states, other.states, size);
  }
};

struct ByteBuffer {
  explicit ByteBuffer(std::size_t size = 0) : values(size), states(size) {}
  [[nodiscard]] ByteSpan span() {
    return {values.data(), states.data(), static_cast<std::uint32_t>(values.size())};
  }

  std::vector<std::byte> values;
  std::vector<ByteState> states;
};

ByteSpan shared_span(const SharedPlace& place, std::uint32_t size);

// Changes `target` by `operand`, an element at a time. Where it is empty, the operand replaces the target.
using Reduction = std::function<void(ByteSpan target, ByteSpan operand)>;

// The checks hear of these as of plain accesses by the lane.
void read_global(Warp& warp, const Instruction& instruction, int lane, const GlobalPlace& place,
                 ByteSpan bytes);
void write_global(Warp& warp, const Instruction& instruction, int lane, const GlobalPlace& place,
                  ByteSpan bytes, const Reduction& reduction);

}  // namespace warpcheck::executor
