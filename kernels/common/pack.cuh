// Sixteen bytes of an array: the widest load or store that a thread can make.
#pragma once

#include <cstdint>

namespace warpcheck::kernels {

template <class T>
struct alignas(16) Pack {
  static constexpr int size = 16 / sizeof(T);
  T at[size];
};

template <class T>
bool starts_a_pack(const T* data) {
  return reinterpret_cast<uintptr_t>(data) % sizeof(Pack<T>) == 0;
}

// These are for global memory. `aligned` promises that `data` starts a pack and that no pack is cut short.

// The first `count` elements, which may be none or more than a pack holds. The rest are zero.
template <bool aligned, class T>
__device__ Pack<T> load_first(const T* data, int count) {
  Pack<T> pack{};
  if constexpr (aligned) {
    if (count > 0) pack = *reinterpret_cast<const Pack<T>*>(data);
  } else {
#pragma unroll
    for (int i = 0; i < pack.size; ++i) {
      if (i < count) pack.at[i] = data[i];
    }
  }
  return pack;
}

// The same, for data that is read once and should not push other data out of the cache. An unaligned pack
// needs the cache between the loads of its elements.
template <bool aligned, class T>
__device__ Pack<T> stream_first(const T* data, int count) {
  if constexpr (aligned) {
    uint4 bits{};
    if (count > 0) bits = __ldcs(reinterpret_cast<const uint4*>(data));
    Pack<T> pack;
    memcpy(&pack, &bits, sizeof bits);
    return pack;
  } else {
    return load_first<false>(data, count);
  }
}

template <bool aligned, class T>
__device__ void store_first(T* data, const Pack<T>& pack, int count) {
  if constexpr (aligned) {
    // The compiler may cut a plain assignment into one store for each element.
    uint4 bits;
    memcpy(&bits, &pack, sizeof bits);
    if (count > 0) __stwb(reinterpret_cast<uint4*>(data), bits);
  } else {
#pragma unroll
    for (int i = 0; i < pack.size; ++i) {
      if (i < count) data[i] = pack.at[i];
    }
  }
}

template <bool aligned, class T>
__device__ Pack<T> load_pack(const T* data) {
  return load_first<aligned>(data, Pack<T>::size);
}

template <bool aligned, class T>
__device__ void store_pack(T* data, const Pack<T>& pack) {
  store_first<aligned>(data, pack, Pack<T>::size);
}

}  // namespace warpcheck::kernels
