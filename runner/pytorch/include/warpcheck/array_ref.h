// c10's views of arrays, and its names for the standard vocabulary types.
#pragma once

#include <array>
#include <initializer_list>

#include "errors.h"

namespace c10 {

using std::make_optional;
using std::nullopt;
using std::nullopt_t;
using std::optional;
#ifdef WARPCHECK_STRING
using std::string_view;
#endif

template <typename T>
class ArrayRef {
 public:
  using value_type = T;
  using iterator = const T*;
  using const_iterator = const T*;

  constexpr ArrayRef() = default;
  constexpr ArrayRef(const T& one) : data_(&one), size_(1) {}
  constexpr ArrayRef(const T* data, size_t size) : data_(data), size_(size) {}
  constexpr ArrayRef(const T* first, const T* last) : data_(first), size_(last - first) {}
  constexpr ArrayRef(const std::initializer_list<T>& list) : ArrayRef(list.begin(), list.size()) {}
  ArrayRef(const warpcheck::thin::Buffer<T>& buffer) : data_(buffer.data()), size_(buffer.size()) {}
#ifdef WARPCHECK_VECTOR
  ArrayRef(const std::vector<T>& vector) : data_(vector.data()), size_(vector.size()) {}
#endif
  template <size_t Size>
  constexpr ArrayRef(const std::array<T, Size>& array) : data_(array.data()), size_(Size) {}
  template <size_t Size>
  constexpr ArrayRef(const T (&array)[Size]) : data_(array), size_(Size) {}

  constexpr const T* data() const { return data_; }
  constexpr size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr iterator begin() const { return data_; }
  constexpr iterator end() const { return data_ + size_; }
  constexpr iterator cbegin() const { return begin(); }
  constexpr iterator cend() const { return end(); }
  auto rbegin() const { return std::make_reverse_iterator(end()); }
  auto rend() const { return std::make_reverse_iterator(begin()); }

  constexpr const T& operator[](size_t index) const { return data_[index]; }
  const T& at(size_t index) const {
    TORCH_CHECK(index < size_, "ArrayRef: index ", index, " is past the length ", size_);
    return data_[index];
  }
  const T& front() const { return at(0); }
  const T& back() const { return at(size_ - 1); }

  ArrayRef slice(size_t first, size_t count) const {
    TORCH_CHECK(first <= size_ && count <= size_ - first, "ArrayRef: the slice is past the length ", size_);
    return {data_ + first, count};
  }
  ArrayRef slice(size_t first) const { return slice(first, size_ - first); }
#ifdef WARPCHECK_VECTOR
  std::vector<T> vec() const { return std::vector<T>(begin(), end()); }
#endif

  bool equals(ArrayRef other) const {
    if (size_ != other.size_) return false;
    for (size_t i = 0; i < size_; ++i) {
      if (!(data_[i] == other.data_[i])) return false;
    }
    return true;
  }

  friend bool operator==(ArrayRef a, ArrayRef b) { return a.equals(b); }
  friend bool operator!=(ArrayRef a, ArrayRef b) { return !a.equals(b); }

  friend warpcheck::thin::Stream& operator<<(warpcheck::thin::Stream& out, ArrayRef list) {
    out << '[';
    for (size_t i = 0; i < list.size_; ++i) out << (i == 0 ? "" : ", ") << list[i];
    return out << ']';
  }

 private:
  const T* data_ = nullptr;
  size_t size_ = 0;
};

using IntArrayRef = ArrayRef<int64_t>;

#ifdef WARPCHECK_VECTOR
template <typename T, unsigned = 0>
using SmallVector = std::vector<T>;
using DimVector = SmallVector<int64_t>;
#endif

struct OptionalIntArrayRef : std::optional<IntArrayRef> {
  OptionalIntArrayRef() = default;
  OptionalIntArrayRef(std::nullopt_t) {}
  OptionalIntArrayRef(const int64_t& one) { emplace(one); }
  OptionalIntArrayRef(const std::initializer_list<int64_t>& list) { emplace(list); }
#ifdef WARPCHECK_VECTOR
  OptionalIntArrayRef(const std::vector<int64_t>& vector) { emplace(vector); }
#endif
  OptionalIntArrayRef(IntArrayRef list) { emplace(list); }
  OptionalIntArrayRef(const std::optional<warpcheck::thin::Buffer<int64_t>>& held) {
    if (held) emplace(*held);
  }
};

inline int64_t maybe_wrap_dim(int64_t dim, int64_t rank, bool wrap_scalar = true,
                              warpcheck::thin::Line line = warpcheck::thin::here()) {
  if (rank == 0 && wrap_scalar) rank = 1;
  if (dim < -rank || dim >= rank) {
    throw Error(line, warpcheck::thin::message("Dimension out of range (the tensor has ", rank,
                                               " dimensions, but got ", dim, ")"));
  }
  return dim < 0 ? dim + rank : dim;
}

}  // namespace c10
