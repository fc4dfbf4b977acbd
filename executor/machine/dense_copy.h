// Moves the bytes of an access, and their states, to and from memory that is held densely.
#pragma once

#include <algorithm>

#include "executor/machine/access.h"

namespace warpcheck::executor {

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

// Copies Size bytes for each of eight lanes, and gives the bits that are set in any of their states.
template <std::uint32_t Size, Eights Form>
std::uint64_t gather_eight(const std::uint32_t* offsets, const std::byte* __restrict bytes,
                           const ByteState* __restrict states, std::byte* __restrict target) {
  if constexpr (Form == Eights::neighbours) {
    copy_wide<8 * Size>(target, bytes + offsets[0]);
    return state_bits<8 * Size>(states + offsets[0]);
  }
  const auto offset = [&](int n) { return offsets[Form == Eights::equal ? 0 : n]; };
  if constexpr (Size == 4) {
    const auto word = [&](int n) {
      std::uint32_t value = 0;
      std::memcpy(&value, bytes + offset(n), Size);
      return value;
    };
    Wide& words = *reinterpret_cast<Wide*>(target);
    if constexpr (Form == Eights::equal) {
      words = __builtin_shufflevector(Wide{word(0)}, Wide{}, 0, 0, 0, 0, 0, 0, 0, 0);
    } else {
      words = Wide{word(0), word(1), word(2), word(3), word(4), word(5), word(6), word(7)};
    }
  } else {
#pragma GCC unroll 8
    for (int n = 0; n < 8; ++n) std::memcpy(target + n * Size, bytes + offset(n), Size);
  }
  std::uint64_t any = 0;
#pragma GCC unroll 8
  for (int n = 0; n < 8; ++n) any |= state_bits<Size>(states + offset(n));
  return any;
}

// Copies the bytes of all 32 lanes, and tells whether they are all defined.
template <std::uint32_t Size, Eights Form>
bool gather_all(const Access& access, const std::byte* bytes, const ByteState* states, Parcel& parcel) {
  const std::uint32_t* offsets = access.offsets;
  std::uint64_t any = 0;
  constexpr int unrolled = Form == Eights::scattered ? 8 : warp_size;
  for (int start = 0; start < warp_size; start += unrolled) {
#pragma GCC unroll 4
    for (int lane = start; lane < start + unrolled; lane += 8)
      any |= gather_eight<Size, Form>(offsets + lane, bytes, states, &parcel.bytes[lane * Size]);
  }
  return any == 0;
}

template <std::uint32_t Size>
void gather_bytes(const Access& access, const std::byte* bytes, const ByteState* states, bool only_group,
                  Parcel& parcel) {
  if (only_group && gather_all<Size, Eights::scattered>(access, bytes, states, parcel)) return;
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

// For defined values, whose lanes are neighbours in each eight.
template <std::uint32_t Size>
void scatter_eights(const Access& access, std::byte* bytes, ByteState* states) {
  static constexpr std::array<std::byte, 8 * Size> defined{};
  const std::uint32_t* offsets = access.offsets;
  const std::byte* values = access.values;
#pragma GCC unroll 4
  for (int lane = 0; lane < warp_size; lane += 8) {
    const std::uint32_t offset = offsets[lane];
    copy_wide<8 * Size>(bytes + offset, values + lane * Size);
    copy_wide<8 * Size>(reinterpret_cast<std::byte*>(states + offset), defined.data());
  }
}

template <std::uint32_t Size>
void scatter_bytes(const Access& access, std::byte* bytes, ByteState* states) {
  const std::uint32_t* offsets = access.offsets;
  const std::byte* values = access.values;
  const ByteState* own_states = access.states;
  for (const int lane : LanesOf{access.lanes}) {
    const std::uint32_t offset = offsets[lane];
    std::memcpy(bytes + offset, values + lane * Size, Size);
    if (own_states != nullptr) {
      std::memcpy(states + offset, own_states + lane * Size, Size);
    } else {
      std::memset(states + offset, 0, Size);
    }
  }
}

}  // namespace warpcheck::executor
