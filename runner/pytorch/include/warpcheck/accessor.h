// Indexing by a[i][j], on the host and in kernels.
#pragma once

#include "array_ref.h"

namespace at {

template <typename T>
struct DefaultPtrTraits {
  using PtrType = T*;
};

#ifdef __CUDACC__
template <typename T>
struct RestrictPtrTraits {
  using PtrType = T* __restrict__;
};
#endif

template <typename T, size_t Rank, template <typename> class Traits = DefaultPtrTraits,
          typename Index = int64_t>
class TensorAccessor {
 public:
  using PtrType = typename Traits<T>::PtrType;

  C10_HOST_DEVICE TensorAccessor(PtrType data, const Index* sizes, const Index* strides)
      : data_(data), sizes_(sizes), strides_(strides) {}

  C10_HOST_DEVICE Index size(Index dim) const { return sizes_[dim]; }
  C10_HOST_DEVICE Index stride(Index dim) const { return strides_[dim]; }
  C10_HOST_DEVICE T* data() const { return data_; }
  c10::IntArrayRef sizes() const { return {sizes_, Rank}; }
  c10::IntArrayRef strides() const { return {strides_, Rank}; }

  C10_HOST_DEVICE decltype(auto) operator[](Index i) const {
    if constexpr (Rank == 1) {
      return data_[strides_[0] * i];
    } else {
      return TensorAccessor<T, Rank - 1, Traits, Index>(data_ + strides_[0] * i, sizes_ + 1, strides_ + 1);
    }
  }

 private:
  PtrType data_;
  const Index* sizes_;
  const Index* strides_;
};

// Holds its sizes and strides, so that it can be a kernel's argument.
template <typename T, size_t Rank, template <typename> class Traits = DefaultPtrTraits,
          typename Index = int64_t>
class GenericPackedTensorAccessor {
 public:
  using PtrType = typename Traits<T>::PtrType;

  template <typename Source>
  GenericPackedTensorAccessor(PtrType data, const Source* sizes, const Source* strides) : data_(data) {
    for (size_t dim = 0; dim < Rank; ++dim) {
      sizes_[dim] = static_cast<Index>(sizes[dim]);
      strides_[dim] = static_cast<Index>(strides[dim]);
    }
  }

  C10_HOST_DEVICE Index size(Index dim) const { return sizes_[dim]; }
  C10_HOST_DEVICE Index stride(Index dim) const { return strides_[dim]; }
  C10_HOST_DEVICE T* data() const { return data_; }

  C10_HOST_DEVICE decltype(auto) operator[](Index i) const {
    return TensorAccessor<T, Rank, Traits, Index>(data_, sizes_, strides_)[i];
  }

 private:
  PtrType data_;
  Index sizes_[Rank];
  Index strides_[Rank];
};

template <typename T, size_t Rank, template <typename> class Traits = DefaultPtrTraits,
          typename Index = int64_t>
using PackedTensorAccessor = GenericPackedTensorAccessor<T, Rank, Traits, Index>;
template <typename T, size_t Rank, template <typename> class Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, Rank, Traits, int32_t>;
template <typename T, size_t Rank, template <typename> class Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, Rank, Traits, int64_t>;

}  // namespace at
