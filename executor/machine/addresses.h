// Where shared memory, local memory and functions lie in the generic address space (§6.4.1.1).
//
// An address in the shared or local space is the low 32 bits of the generic one. Each shared variable, and
// each part of each stack frame, has a slot to itself and sits in the middle of it, so that an overrun
// resolves to it.
#pragma once

#include <cstdint>

#include "executor/memory/global_memory.h"

namespace warpcheck::executor {

inline constexpr Address shared_window = Address{1} << 48;
inline constexpr Address local_window = shared_window + (Address{1} << 40);
inline constexpr Address function_window = local_window + (Address{1} << 40);

constexpr bool in_window(Address address, Address window) { return address >> 32 == window >> 32; }

inline constexpr int small_slot_bits = 22;
inline constexpr std::uint32_t small_slots = 1U << (32 - small_slot_bits);

constexpr std::uint32_t slot_start(std::uint32_t slot) {
  return (slot << small_slot_bits) + (1U << (small_slot_bits - 1));
}
constexpr std::uint32_t slot_of(Address address) {
  return static_cast<std::uint32_t>(address) >> small_slot_bits;
}

// A GPU keeps this much shared memory for itself, before a block's own.
inline constexpr std::uint32_t shared_period = 1024;

// Between the local variables of one frame.
inline constexpr std::uint32_t local_gap = 1 << 14;

// Slot 0 of shared memory holds all the tiles of a kernel with wgmma, with gaps between them, for a matrix
// descriptor has no room for more bits. Else it stays empty.
inline constexpr std::uint32_t dynamic_shared_slot = 1;

// In a kernel with mapa, the bits from here up are zero for the block's own shared memory, and else one more
// than the rank of the block whose it is.
inline constexpr int rank_shift = 27;
inline constexpr Address rank_bits = UINT32_MAX >> rank_shift << rank_shift;

// `index` is into ptx::Module::functions.
constexpr Address function_address(std::uint32_t index) { return function_window + Address{index} * 16; }

}  // namespace warpcheck::executor
