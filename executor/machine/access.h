// Loads, stores and atomic updates for a warp's lanes, in any state space.
#pragma once

#include <functional>

#include "executor/machine/observer.h"
#include "executor/machine/registers.h"

namespace warpcheck::executor {

inline constexpr std::uint32_t max_access_size = 16;

// The generic addresses of the lanes that go ahead with an access.
struct Addresses {
  alignas(32) PerLane<Address> of;
  Mask lanes = 0;
  ptx::Space space = ptx::Space::generic;
};

// Bytes on their way to or from memory: those of lane 0, then of lane 1, with no gaps.
struct Parcel {
  alignas(32) std::array<std::byte, warp_size * max_access_size> bytes;
  alignas(32) std::array<ByteState, warp_size * max_access_size> states;  // Unset unless `tainted`.
  bool tainted = false;
  const Instruction* poison_origin = nullptr;

  // Makes `states` valid, so that some can be changed.
  void prepare_states();

  // The stain of `size` bytes at `offset` in each lane's `stride`. Bytes of which only some are uninitialised
  // count as sound, unless Instruction::whole_results says otherwise: compilers load a field with its
  // padding.
  [[nodiscard]] Stain stain(const Instruction& load, Mask lanes, std::uint32_t stride, std::uint32_t offset,
                            std::uint32_t size) const;
  void set_stain(const Stain& stain, std::uint32_t stride, std::uint32_t offset, std::uint32_t size);
};

// `base + offset` in `space`. Lanes whose address is poison are reported and left out.
void resolve(Warp& warp, const Instruction& instruction, Mask lanes, Reg base, std::int64_t offset,
             ptx::Space space, Addresses& addresses);

// An access must be aligned to its size, a power of two. A lane that faults is reported; it stores nothing,
// and loads an unknown value, as do those of `lanes` that `addresses` leaves out.
void load(Warp& warp, const Instruction& instruction, Mask lanes, const Addresses& addresses,
          std::uint32_t size, Parcel& parcel);
void store(Warp& warp, const Instruction& instruction, const Addresses& addresses, std::uint32_t size,
           const Parcel& parcel);

// All three of those for ld and st, whose first source is the base, whose immediate is the offset, and whose
// mode is their footprint.
using PlainLoad = void (*)(Warp& warp, const Instruction& instruction, Mask lanes, Parcel& parcel);
using PlainStore = void (*)(Warp& warp, const Instruction& instruction, Mask lanes, const Parcel& parcel);
// By the base-2 logarithm of the size.
extern const std::array<PlainLoad, 5> plain_loads;
extern const std::array<PlainStore, 5> plain_stores;

// Changes one lane's bytes in place, and returns the state of what it put in. `global` is their space.
using Update = std::function<ByteState(int lane, std::byte* value, ByteState old_state, bool global)>;

// Applies `change` a lane at a time, and gives back the values from before.
void update(Warp& warp, const Instruction& instruction, Mask lanes, const Addresses& addresses,
            std::uint32_t size, const Update& change, Parcel& before);

}  // namespace warpcheck::executor
