// The short way for a load or store whose lanes lie as its footprint says, in memory that is held densely.
#include <optional>

#include "executor/machine/block.h"
#include "executor/machine/dense_copy.h"
#include "executor/machine/launch.h"

namespace warpcheck::executor {
namespace {

using ptx::Space;

// Where the bytes at Access::base are.
struct Bytes {
  std::byte* values = nullptr;
  ByteState* states = nullptr;
};

// The least generic address, if the lanes lie as before.
std::optional<Address> lowest_address(const Warp& warp, const Instruction& instruction,
                                      const Footprint& footprint) {
  const Reg base = instruction.source(0);
  const int anchor = first_lane(footprint.lanes);
  const bool shared = instruction.semantics.space == Space::shared;
  Address lowest = 0;
  if (warp.program.widths[base] == Width::word) {
    const std::uint32_t* words = warp.registers.words(base);
    lowest = words[anchor] - footprint.offsets[anchor];
    if (!shared || !footprint.fits<std::uint32_t>(words, lowest)) return std::nullopt;
  } else {
    const std::uint64_t* words = warp.registers.words<std::uint64_t>(base);
    lowest = words[anchor] - footprint.offsets[anchor];
    if (!footprint.fits(words, lowest)) return std::nullopt;
  }
  lowest += instruction.immediate;
  return shared ? shared_window | static_cast<std::uint32_t>(lowest) : lowest;
}

// Fills in `access`. Null unless every lane may go ahead.
template <std::uint32_t Size>
Bytes locate(Access& access, Mask lanes) {
  Warp& warp = access.warp;
  const Instruction& instruction = access.instruction;
  const Footprint& footprint = warp.program.footprints[instruction.mode];
  if (lanes != footprint.lanes || warp.registers.taint(instruction.source(0)) & lanes) return {};
  const std::optional<Address> lowest = lowest_address(warp, instruction, footprint);
  if (!lowest || *lowest % Size != 0) return {};
  const Space space = instruction.semantics.space;
  const auto holds = [&](Address start, std::uint64_t size) {
    return footprint.span <= size && *lowest - start <= size - footprint.span;
  };
  Bytes bytes;
  if (in_window(*lowest, shared_window)) {
    const SharedVariable* variable = warp.block.shared_slot(slot_of(*lowest));
    const Address start = shared_window + slot_start(slot_of(*lowest));
    if (variable == nullptr || (space != Space::shared && space != Space::generic) ||
        !holds(start, variable->size))
      return {};
    access.low = static_cast<std::uint32_t>(*lowest - start) + variable->offset;
    bytes = {warp.block.shared_bytes.data(), warp.block.shared_states.data()};
  } else {
    Allocation* allocation = warp.launch.machine.memory.find(*lowest);
    if (allocation == nullptr || !allocation->storage || allocation->storage->bytes() == nullptr ||
        !holds(allocation->address, allocation->size) ||
        (access.operation != Operation::read && allocation->role == Role::constant)) {
      return {};
    }
    access.allocation = allocation;
    access.base = *lowest - allocation->address;
    bytes = {allocation->storage->bytes() + access.base, allocation->storage->states() + access.base};
  }
  const std::uint32_t low = access.low;
#pragma GCC unroll 4
  for (int lane = 0; lane < warp_size; lane += 8) {
    *reinterpret_cast<Wide*>(&access.offsets[lane]) =
        *reinterpret_cast<const Wide*>(&footprint.offsets[lane]) + low;
  }
  access.lanes = lanes;
  access.high = low + footprint.span;
  return bytes;
}

// Resolves the addresses for the long way, and learns from them.
[[gnu::noinline]] void resolve_and_learn(Warp& warp, const Instruction& instruction, Mask lanes,
                                         std::uint32_t size, Addresses& addresses) {
  const Semantics semantics = instruction.semantics;
  resolve(warp, instruction, lanes, instruction.source(0), instruction.immediate, semantics.space, addresses);
  Footprint& footprint = warp.program.footprints[instruction.mode];
  // Where lanes lie differently each time, learning costs more than it saves.
  constexpr std::uint32_t period = 8;
  if (semantics.strength != Strength::weak || semantics.space == Space::local ||
      footprint.misses++ % period != 0)
    return;
  const Address anchor = addresses.of[first_lane(lanes)];
  Address low = anchor;
  Address high = anchor;
  Address spread = 0;
  for (const int lane : LanesOf{lanes}) {
    low = std::min(low, addresses.of[lane]);
    high = std::max(high, addresses.of[lane]);
    spread |= addresses.of[lane] - anchor;
  }
  if (high - low > INT32_MAX || spread % size != 0) return;
  footprint.lanes = lanes;
  footprint.span = high - low + size;
  footprint.offsets.fill(anchor - low);
  for (const int lane : LanesOf{lanes}) footprint.offsets[lane] = addresses.of[lane] - low;
}

template <std::uint32_t Size>
void plain_load(Warp& warp, const Instruction& instruction, Mask lanes, Parcel& parcel) {
  Access access(warp, instruction, Operation::read, Size);
  if (const Bytes bytes = locate<Size>(access, lanes); bytes.values != nullptr) [[likely]] {
    gather_bytes<Size>(access, bytes.values, bytes.states, true, parcel);
    return warp.launch.notify(access);
  }
  Addresses addresses;
  resolve_and_learn(warp, instruction, lanes, Size, addresses);
  load(warp, instruction, lanes, addresses, Size, parcel);
}

template <std::uint32_t Size>
void plain_store(Warp& warp, const Instruction& instruction, Mask lanes, const Parcel& parcel) {
  Access access(warp, instruction, Operation::write, Size);
  if (const Bytes bytes = parcel.tainted ? Bytes{} : locate<Size>(access, lanes); bytes.values != nullptr)
      [[likely]] {
    access.values = parcel.bytes.data();
    ++warp.launch.changes;
    warp.launch.notify(access);
    return scatter_bytes<Size>(access, bytes.values, bytes.states, parcel);
  }
  Addresses addresses;
  resolve_and_learn(warp, instruction, lanes, Size, addresses);
  store(warp, instruction, addresses, Size, parcel);
}

}  // namespace

const std::array<PlainLoad, 5> plain_loads{Tuned<plain_load<1>>::pick(), Tuned<plain_load<2>>::pick(),
                                           Tuned<plain_load<4>>::pick(), Tuned<plain_load<8>>::pick(),
                                           Tuned<plain_load<16>>::pick()};
const std::array<PlainStore, 5> plain_stores{Tuned<plain_store<1>>::pick(), Tuned<plain_store<2>>::pick(),
                                             Tuned<plain_store<4>>::pick(), Tuned<plain_store<8>>::pick(),
                                             Tuned<plain_store<16>>::pick()};

}  // namespace warpcheck::executor
