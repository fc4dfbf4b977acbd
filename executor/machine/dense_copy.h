// Moves the bytes of an access, and their states, between a parcel and memory that is held densely.
#pragma once

#include <algorithm>

#include "executor/machine/access.h"

namespace warpcheck::executor {

// memcpy moves 16 bytes at a time, and a wider load of what it wrote then waits for the cache.
using Wide [[gnu::vector_size(32), gnu::aligned(1), gnu::may_alias]] = std::uint32_t;

template <std::uint32_t Size>
void copy_wide(std::byte* to, const std::byte* from) {
  if constexpr (Size % sizeof(Wide) != 0) {
    std::memcpy(to, from, Size);
  } else {
#pragma GCC unroll 16
    for (std::uint32_t at = 0; at < Size; at += sizeof(Wide)) {
      *reinterpret_cast<Wide*>(to + at) = *reinterpret_cast<const Wide*>(from + at);
    }
  }
}

// The bits that are set in any of Size states.
template <std::uint32_t Size>
std::uint64_t state_bits(const ByteState* states) {
  std::uint64_t bits = 0;
#pragma GCC unroll 16
  for (std::uint32_t at = 0; at < Size; at += sizeof bits) {
    std::uint64_t word = 0;
    std::memcpy(&word, states + at, std::min<std::size_t>(Size, sizeof word));
    bits |= word;
  }
  return bits;
}

// `count` is a multiple of 32.
inline bool all_defined(const ByteState* states, std::size_t count) {
  std::uint64_t any = 0;
  for (std::size_t at = 0; at < count; at += warp_size) any |= state_bits<warp_size>(states + at);
  return any == 0;
}

template <std::uint32_t Size>
bool is_contiguous(const Access& access) {
  const std::uint32_t low = access.low;
  std::uint32_t differences = 0;
  for (int lane = 0; lane < warp_size; ++lane) differences |= access.offsets[lane] - low - lane * Size;
  return differences == 0;
}

// Copies the bytes of all 32 lanes, and tells whether they are surely defined. Eight lanes mostly read one
// value or eight neighbours, even where the warp spans several rows of a tile. The first and the last tell
// which to try.
template <std::uint32_t Size>
bool gather_by_eights(const Access& access, const std::byte* __restrict bytes,
                      const ByteState* __restrict states, std::byte* __restrict target) {
  constexpr std::uint32_t eight = 8;
  const Wide steps = Wide{0, 1, 2, 3, 4, 5, 6, 7} * Size;
  Wide misses{};
  std::uint64_t any = 0;
#pragma GCC unroll 4
  for (std::uint32_t start = 0; start < warp_size; start += eight, target += eight * Size) {
    const std::uint32_t* offsets = &access.offsets[start];
    const std::uint32_t first = offsets[0];
    const Wide all = *reinterpret_cast<const Wide*>(offsets);
    if (offsets[eight - 1] == first) {
      misses |= all - first;
      for (std::uint32_t n = 0; n < eight; ++n) std::memcpy(target + n * Size, bytes + first, Size);
      any |= state_bits<Size>(states + first);
    } else if (offsets[eight - 1] == first + (eight - 1) * Size) {
      misses |= all - first - steps;
      copy_wide<eight * Size>(target, bytes + first);
      any |= state_bits<eight * Size>(states + first);
    } else {
#pragma GCC unroll 8
      for (std::uint32_t n = 0; n < eight; ++n) {
        std::memcpy(target + n * Size, bytes + offsets[n], Size);
        any |= state_bits<Size>(states + offsets[n]);
      }
    }
  }
  using Words [[gnu::vector_size(32)]] = std::uint64_t;
  const auto words = reinterpret_cast<Words>(misses);
  any |= words[0] | words[1] | words[2] | words[3];
  return any == 0;
}

template <std::uint32_t Size>
void gather_bytes(const Access& access, const std::byte* bytes, const ByteState* states, bool only_group,
                  Parcel& parcel) {
  if (only_group && gather_by_eights<Size>(access, bytes, states, parcel.bytes.data())) return;
  std::uint64_t any = 0;
  for (const int lane : LanesOf{access.lanes}) {
    std::memcpy(&parcel.bytes[lane * Size], bytes + access.offsets[lane], Size);
    any |= state_bits<Size>(states + access.offsets[lane]);
  }
  if (any == 0) return;
  parcel.prepare_states();
  for (const int lane : LanesOf{access.lanes})
    std::memcpy(&parcel.states[lane * Size], states + access.offsets[lane], Size);
}

template <std::uint32_t Size>
void scatter_bytes(const Access& access, std::byte* bytes, ByteState* states, const Parcel& parcel) {
  constexpr std::uint32_t whole = warp_size * Size;
  if (!parcel.tainted && access.high - access.low == whole && is_contiguous<Size>(access)) {
    copy_wide<whole>(bytes + access.low, parcel.bytes.data());
    std::memset(states + access.low, 0, whole);
    return;
  }
  for (const int lane : LanesOf{access.lanes}) {
    std::memcpy(bytes + access.offsets[lane], &parcel.bytes[lane * Size], Size);
    if (parcel.tainted) {
      std::memcpy(states + access.offsets[lane], &parcel.states[lane * Size], Size);
    } else {
      std::memset(states + access.offsets[lane], 0, Size);
    }
  }
}

}  // namespace warpcheck::executor
