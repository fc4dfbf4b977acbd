// Moves the bytes of an access, and their states, between a parcel and memory that is held densely.
#pragma once

#include <algorithm>

#include "executor/machine/access.h"

namespace warpcheck::executor {

// The bits that are set in any of Size states.
template <std::uint32_t Size>
std::uint64_t state_bits(const ByteState* states) {
  std::uint64_t bits = 0;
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
  using Offsets [[gnu::vector_size(4 * eight)]] = std::uint32_t;
  constexpr Offsets steps = Offsets{0, 1, 2, 3, 4, 5, 6, 7} * Size;
  Offsets misses{};
  std::uint64_t any = 0;
  for (std::uint32_t start = 0; start < warp_size; start += eight, target += eight * Size) {
    const std::uint32_t* offsets = &access.offsets[start];
    const std::uint32_t first = offsets[0];
    Offsets all;
    std::memcpy(&all, offsets, sizeof all);
    if (offsets[eight - 1] == first) {
      misses |= all - first;
      for (std::uint32_t n = 0; n < eight; ++n) std::memcpy(target + n * Size, bytes + first, Size);
      any |= state_bits<Size>(states + first);
    } else if (offsets[eight - 1] == first + (eight - 1) * Size) {
      misses |= all - first - steps;
      std::memcpy(target, bytes + first, eight * Size);
      any |= state_bits<eight * Size>(states + first);
    } else {
#pragma GCC unroll 8
      for (std::uint32_t n = 0; n < eight; ++n) {
        std::memcpy(target + n * Size, bytes + offsets[n], Size);
        any |= state_bits<Size>(states + offsets[n]);
      }
    }
  }
  for (const std::uint64_t word : std::bit_cast<std::array<std::uint64_t, 4>>(misses)) any |= word;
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
    std::memcpy(bytes + access.low, parcel.bytes.data(), whole);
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
