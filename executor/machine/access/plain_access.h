// ld and st, whose first source is the base, whose immediate is the offset, and whose mode is their
// footprint. They take a short way where the lanes lie as the footprint says, in memory that is held densely.
#pragma once

#include "executor/machine/access/dense_copy.h"
#include "executor/machine/grid/block.h"
#include "executor/machine/grid/launch.h"

namespace warpcheck::executor {

// Where the bytes at Access::base are.
struct DenseBytes {
  std::byte* values = nullptr;
  ByteState* states = nullptr;
};

// What an instruction's form tells of its address, so that no call need ask.
enum class Pointing : std::uint8_t { anywhere, to_shared_by_word };

// Gives the least generic address, if the lanes lie as before.
template <Pointing Known>
bool find_lowest(const Warp& warp, const Instruction& instruction, const Footprint& footprint,
                 Address& lowest) {
  const Reg base = instruction.source(0);
  const int anchor = first_lane(footprint.lanes);
  constexpr bool known = Known == Pointing::to_shared_by_word;
  const bool shared = known || instruction.semantics.space == ptx::Space::shared;
  if (known || warp.registers.width(base) == Width::word) {
    const std::uint32_t* words = warp.registers.words(base);
    lowest = words[anchor] - footprint.offsets[anchor];
    if (!shared || !footprint.fits<std::uint32_t>(words, lowest)) return false;
  } else {
    const std::uint64_t* words = warp.registers.words<std::uint64_t>(base);
    lowest = words[anchor] - footprint.offsets[anchor];
    if (!footprint.fits(words, lowest)) return false;
  }
  lowest += instruction.immediate;
  if (shared) lowest = shared_window | static_cast<std::uint32_t>(lowest);
  return true;
}

// Fills in `access`. Null unless every lane may go ahead.
template <std::uint32_t Size, Pointing Known = Pointing::anywhere>
DenseBytes locate(Access& access, Mask lanes, const Footprint& footprint) {
  using ptx::Space;
  Warp& warp = access.warp;
  const Instruction& instruction = access.instruction;
  Address lowest = 0;
  if (lanes != footprint.lanes || warp.registers.tainted_lanes(instruction.source(0)) & lanes ||
      !find_lowest<Known>(warp, instruction, footprint, lowest) || lowest % Size != 0) {
    return {};
  }
  const Space space = Known == Pointing::anywhere ? instruction.semantics.space : Space::shared;
  const auto holds = [&](Address start, std::uint64_t size) {
    return footprint.span <= size && lowest - start <= size - footprint.span;
  };
  access.lanes = lanes;
  access.offsets = footprint.offsets.data();
  access.high = footprint.span;
  access.shape = footprint.shape;
  access.solid = footprint.solid;
  if (Known != Pointing::anywhere || in_window(lowest, shared_window)) {
    const SharedVariable* variable = warp.block.shared_slot(slot_of(lowest));
    if (variable == nullptr || (space != Space::shared && space != Space::generic)) return {};
    const Address start = shared_window + variable->address;
    if (!holds(start, variable->size)) return {};
    access.base = lowest - start + variable->offset;
    return {warp.block.shared_bytes.data() + access.base, warp.block.shared_states.data() + access.base};
  }
  Allocation* allocation = warp.launch.memory.find(lowest);
  if (allocation == nullptr || !allocation->storage || allocation->storage->bytes() == nullptr ||
      !holds(allocation->address, allocation->size) ||
      (access.operation != Operation::read && allocation->role == Role::constant)) {
    return {};
  }
  access.allocation = allocation;
  access.base = lowest - allocation->address;
  return {allocation->storage->bytes() + access.base, allocation->storage->states() + access.base};
}

// The short way of a load, which fills `target` for all 32 lanes. If it is closed, nothing has happened.
template <std::uint32_t Size, Pointing Known = Pointing::anywhere>
bool load_densely(Warp& warp, const Instruction& instruction, Mask lanes, std::byte* target) {
  const Footprint& footprint = warp.launch.footprints[instruction.mode];
  Access access(warp, instruction, Operation::read, Size);
  const auto [bytes, all_states] = locate<Size, Known>(access, lanes, footprint);
  if (bytes == nullptr) [[unlikely]]
    return false;
  const ByteState* states = states_in_doubt(access, all_states);
  const bool defined = footprint.eights == Eights::neighbours
                           ? gather_all<Size, Eights::neighbours>(access, bytes, states, target)
                       : footprint.eights == Eights::equal
                           ? gather_all<Size, Eights::equal>(access, bytes, states, target)
                           : gather_all<Size, Eights::scattered>(access, bytes, states, target);
  if (defined) [[likely]]
    warp.launch.notify(access);
  return defined;
}

template <std::uint32_t Size>
void plain_load(Warp& warp, const Instruction& instruction, Mask lanes, Parcel& parcel) {
  if (load_densely<Size>(warp, instruction, lanes, parcel.bytes.data())) [[likely]]
    return;
  Addresses addresses;
  resolve_and_learn(warp, instruction, lanes, Size, addresses);
  load(warp, instruction, lanes, addresses, Size, parcel);
}

template <std::uint32_t Size>
void plain_store(Warp& warp, const Instruction& instruction, Mask lanes, const Parcel& parcel) {
  const Footprint& footprint = warp.launch.footprints[instruction.mode];
  Access access(warp, instruction, Operation::write, Size);
  if (const auto [bytes, states] = parcel.tainted ? DenseBytes{} : locate<Size>(access, lanes, footprint);
      bytes != nullptr) [[likely]] {
    access.values = parcel.bytes.data();
    ++warp.launch.changes;
    warp.launch.notify(access);
    if (warp.launch.withholds(access)) return;
    if (footprint.eights == Eights::neighbours && lanes == all_lanes)
      return scatter_eights<Size>(access, bytes, states);
    return scatter_bytes<Size>(access, bytes, states);
  }
  Addresses addresses;
  resolve_and_learn(warp, instruction, lanes, Size, addresses);
  store(warp, instruction, addresses, Size, parcel);
}

}  // namespace warpcheck::executor
